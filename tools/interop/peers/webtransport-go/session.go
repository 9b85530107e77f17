package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"sync/atomic"

	"github.com/quic-go/quic-go"
	"github.com/quic-go/quic-go/quicvarint"
	"github.com/quic-go/webtransport-go"
)

const (
	uniStreamType  = 0x54
	firstErrorCode = 0x52e4a40fa8db
)

type sender interface {
	io.WriteCloser
	CancelWrite(webtransport.StreamErrorCode)
	Context() context.Context
	StreamID() quic.StreamID
}

type receiver interface {
	io.Reader
	CancelRead(webtransport.StreamErrorCode)
}

type session struct {
	name     string
	web      *webtransport.Session
	conn     *quic.Conn
	watcher  *watcher
	outgoing sender
	incoming atomic.Pointer[receiver]
}

// What every stream and datagram holds, from that offset on.
func pattern(offset, size int) []byte {
	data := make([]byte, size)
	for index := range data {
		data[index] = byte((offset + index) % 251)
	}
	return data
}

// Nil unless the peer ended the stream. A code outside the mapping shows only in the text of the error.
func codeOf(err error) fields {
	var mapped *webtransport.StreamError
	if errors.As(err, &mapped) && mapped.Remote {
		return fields{"code": mapped.ErrorCode}
	}
	var bare uint64
	if count, _ := fmt.Sscanf(err.Error(), "stream reset, but failed to convert stream error %d", &bare); count == 1 {
		return fields{"code": bare, "bare": true}
	}
	return nil
}

func start(name string, web *webtransport.Session, conn *quic.Conn) {
	s := &session{name: name, web: web, conn: conn}
	orders := make(chan order, 200_000)
	s.watcher = conn.QlogTrace().(*watcher)
	sessions.Store(name, orders)
	report(name, "open", fields{"protocol": web.SessionState().ApplicationProtocol, "credit": s.watcher.credit()})
	go func() {
		<-s.watcher.goaway
		report(name, "draining", fields{})
	}()
	go s.acceptUni()
	go s.acceptBidi()
	go s.receiveDatagrams()
	go func() {
		for o := range orders {
			if err := s.obey(o); err != nil {
				report(name, "error", fields{"message": o.Do + ": " + err.Error()})
			}
		}
	}()
}

func (s *session) acceptUni() {
	for {
		stream, err := s.web.AcceptUniStream(ctx)
		var closed *webtransport.SessionError
		if errors.As(err, &closed) {
			report(s.name, "closed", fields{"code": closed.ErrorCode, "reason": closed.Message})
			return
		} else if err != nil {
			report(s.name, "error", fields{"message": "the session was lost: " + err.Error()})
			return
		}
		go s.read(stream)
	}
}

func (s *session) acceptBidi() {
	for {
		stream, err := s.web.AcceptStream(ctx)
		if err != nil {
			return
		}
		go func() {
			stream.Write(pattern(0, s.read(stream)))
			stream.Close()
		}()
	}
}

func (s *session) receiveDatagrams() {
	for {
		data, err := s.web.ReceiveDatagram(s.web.Context())
		if err != nil {
			return
		}
		report(s.name, "datagram", fields{"bytes": len(data), "intact": bytes.Equal(data, pattern(0, len(data)))})
	}
}

func (s *session) read(stream receiver) int {
	s.incoming.Store(&stream)
	buffer, total, intact := make([]byte, 16_384), 0, true
	for {
		count, err := stream.Read(buffer)
		if total == 0 && count > 0 {
			report(s.name, "started", fields{})
		}
		intact = intact && bytes.Equal(buffer[:count], pattern(total, count))
		total += count
		if err == nil {
			continue
		}
		if err == io.EOF {
			report(s.name, "finished", fields{"bytes": total, "intact": intact})
		} else if details := codeOf(err); details != nil {
			details["bytes"], details["intact"] = total, intact
			report(s.name, "reset", details)
		} else {
			report(s.name, "cut", fields{"bytes": total})
		}
		return total
	}
}

func (s *session) open(bidi bool) (sender, error) {
	if !bidi {
		return s.web.OpenUniStreamSync(ctx)
	}
	stream, err := s.web.OpenStreamSync(ctx)
	if err == nil {
		go s.read(stream)
	}
	return stream, err
}

// webtransport-go makes only a stream's header reliable, and maps every code. So this stream is made on QUIC itself.
func (s *session) resetAt(o order) error {
	stream, err := s.conn.OpenUniStreamSync(ctx)
	if err != nil {
		return err
	}
	header := append(quicvarint.Append(nil, uniStreamType), 0)
	if _, err := stream.Write(append(header, pattern(0, o.Reliable)...)); err != nil {
		return err
	}
	stream.SetReliableBoundary()
	_, err = stream.Write(pattern(o.Reliable, o.Bytes-o.Reliable))
	if !o.Bare {
		o.Code += firstErrorCode + o.Code/0x1e
	}
	stream.CancelWrite(quic.StreamErrorCode(o.Code))
	return err
}

func (s *session) obey(o order) (err error) {
	switch o.Do {
	case "open":
		if s.outgoing, err = s.open(o.Bidi); err == nil && o.Bytes > 0 {
			_, err = s.outgoing.Write(pattern(0, o.Bytes))
		}
	case "finish":
		err = s.outgoing.Close()
	case "deliver":
		if err = s.outgoing.Close(); err == nil {
			s.watcher.awaitDelivery(s.outgoing.StreamID())
		}
	case "reset":
		s.outgoing.CancelWrite(webtransport.StreamErrorCode(o.Code))
	case "resetAt":
		err = s.resetAt(o)
	case "stop":
		(*s.incoming.Load()).CancelRead(webtransport.StreamErrorCode(o.Code))
	case "awaitStop":
		<-s.outgoing.Context().Done()
		// The context's cause has the code as HTTP/3 carries it, and a write's error as it was given.
		_, err = s.outgoing.Write([]byte{0})
		if details := codeOf(err); details != nil {
			report(s.name, "stopped", details)
			return nil
		}
	case "datagram":
		err = s.web.SendDatagram(pattern(0, o.Bytes))
	case "close":
		err = s.web.CloseWithError(webtransport.SessionErrorCode(o.Code), o.Reason)
	default:
		err = errors.New("no such order")
	}
	return err
}
