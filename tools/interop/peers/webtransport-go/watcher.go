package main

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/quic-go/quic-go"
	h3log "github.com/quic-go/quic-go/http3/qlog"
	"github.com/quic-go/quic-go/qlog"
	"github.com/quic-go/quic-go/qlogwriter"
)

// Learns from a connection's qlog what the API does not tell: the peer's settings and GOAWAY, and what it has acknowledged.
type watcher struct {
	changed      *sync.Cond
	goaway       chan struct{}
	settings     map[uint64]uint64
	inFlight     map[qlog.PacketNumber][]qlog.StreamFrame
	acknowledged map[quic.StreamID][]qlog.StreamFrame
}

func newWatcher(context.Context, bool, quic.ConnectionID) qlogwriter.Trace {
	return &watcher{
		changed:      sync.NewCond(&sync.Mutex{}),
		goaway:       make(chan struct{}, 8),
		inFlight:     map[qlog.PacketNumber][]qlog.StreamFrame{},
		acknowledged: map[quic.StreamID][]qlog.StreamFrame{},
	}
}

func (w *watcher) AddProducer() qlogwriter.Recorder { return w }
func (w *watcher) SupportsSchemas(string) bool      { return true }
func (w *watcher) Close() error                     { return nil }

func (w *watcher) RecordEvent(event qlogwriter.Event) {
	w.changed.L.Lock()
	defer w.changed.L.Unlock()
	switch event := event.(type) {
	case h3log.FrameParsed:
		switch frame := event.Frame.Frame.(type) {
		case h3log.SettingsFrame:
			w.settings = frame.Other
		case h3log.GoAwayFrame:
			w.goaway <- struct{}{}
		}
	case qlog.PacketSent:
		for _, each := range event.Frames {
			if frame, ok := each.Frame.(*qlog.StreamFrame); ok {
				w.inFlight[event.Header.PacketNumber] = append(w.inFlight[event.Header.PacketNumber], *frame)
			}
		}
	case qlog.PacketReceived:
		for _, each := range event.Frames {
			if ack, ok := each.Frame.(*qlog.AckFrame); ok && event.Header.PacketType == qlog.PacketType1RTT {
				w.take(ack)
			}
		}
	}
}

func (w *watcher) take(ack *qlog.AckFrame) {
	for number, frames := range w.inFlight {
		if ack.AcksPacket(number) {
			delete(w.inFlight, number)
			for _, frame := range frames {
				w.acknowledged[frame.StreamID] = append(w.acknowledged[frame.StreamID], frame)
			}
		}
	}
	w.changed.Broadcast()
}

// The peer's WT_INITIAL_MAX_DATA, _MAX_STREAMS_UNI and _MAX_STREAMS_BIDI.
func (w *watcher) credit() fields {
	w.changed.L.Lock()
	defer w.changed.L.Unlock()
	return fields{"bytes": w.settings[0x2b61], "uni": w.settings[0x2b64], "bidi": w.settings[0x2b65]}
}

// Returns once every byte of the stream, and its FIN, has been acknowledged.
func (w *watcher) awaitDelivery(id quic.StreamID) {
	w.changed.L.Lock()
	defer w.changed.L.Unlock()
	for !isWhole(w.acknowledged[id]) {
		w.changed.Wait()
	}
}

func isWhole(frames []qlog.StreamFrame) bool {
	slices.SortFunc(frames, func(a, b qlog.StreamFrame) int { return cmp.Compare(a.Offset, b.Offset) })
	var end int64
	for _, frame := range frames {
		if frame.Offset > end {
			return false
		}
		if frame.Fin {
			return true
		}
		end = max(end, frame.Offset+frame.Length)
	}
	return false
}
