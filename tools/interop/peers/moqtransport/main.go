// mengelbart/moqtransport, on draft 11, as a server that publishes and as a subscriber.
// src/peer.ts describes the command line and the track.
package main

import (
	"context"
	"crypto/tls"
	"flag"
	"fmt"
	"log"
	"net/http"
	"net/url"
	"time"

	moq "github.com/mengelbart/moqtransport"
	"github.com/mengelbart/moqtransport/quicmoq"
	"github.com/mengelbart/moqtransport/webtransportmoq"
	"github.com/quic-go/quic-go"
	"github.com/quic-go/webtransport-go"
)

const groups, objects = 3, 4

var (
	carriage  = flag.String("carriage", "", "")
	pemFile   = flag.String("identity", "", "")
	namespace string
	_         = flag.String("draft", "", "")
	ctx       = context.Background()
	config    = &quic.Config{EnableDatagrams: true}
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func eachObject(send func(moq.Object)) {
	for group := range uint64(groups) {
		for index := range uint64(objects) {
			time.Sleep(20 * time.Millisecond)
			send(moq.Object{GroupID: group, ObjectID: index, Payload: fmt.Appendf(nil, "g%do%d", group, index)})
		}
	}
}

func onSubscribe(w *moq.SubscribeResponseWriter, _ *moq.SubscribeMessage) {
	check(w.Accept())
	var subgroup *moq.Subgroup
	go eachObject(func(o moq.Object) {
		if *carriage == "datagrams" {
			check(w.SendDatagram(o))
			return
		}
		if o.ObjectID == 0 {
			subgroup = must(w.OpenSubgroup(o.GroupID, 0, 0))
		}
		must(subgroup.WriteObject(o.ObjectID, o.Payload))
		if o.ObjectID == objects-1 {
			check(subgroup.Close())
		}
	})
}

func onMessage(w moq.ResponseWriter, m *moq.Message) {
	if m.Method != moq.MessageFetch {
		return
	}
	check(w.Accept())
	go func() {
		stream := must(w.(moq.FetchPublisher).FetchStream())
		eachObject(func(o moq.Object) { must(stream.WriteObject(o.GroupID, 0, o.ObjectID, 0, o.Payload)) })
		check(stream.Close())
	}()
}

func start(connection moq.Connection) (*moq.Session, error) {
	session := &moq.Session{
		Handler:             moq.HandlerFunc(onMessage),
		SubscribeHandler:    moq.SubscribeHandlerFunc(onSubscribe),
		InitialMaxRequestID: 100,
	}
	return session, session.Run(connection)
}

func serve(target *url.URL) {
	identity := []tls.Certificate{must(tls.LoadX509KeyPair(*pemFile, *pemFile))}
	listener := must(quic.ListenAddr(target.Host, &tls.Config{Certificates: identity, NextProtos: []string{"moq-00", "h3"}}, config))
	web := &webtransport.Server{}
	web.H3.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		session, err := web.Upgrade(w, r)
		if err != nil {
			log.Print(err)
			w.WriteHeader(http.StatusBadRequest)
			return
		}
		start(webtransportmoq.NewServer(session))
	})
	fmt.Println("ready")
	for {
		connection := must(listener.Accept(ctx))
		if connection.ConnectionState().TLS.NegotiatedProtocol == "h3" {
			go web.ServeQUICConn(connection)
		} else {
			go start(quicmoq.NewServer(connection))
		}
	}
}

func dial(target *url.URL) moq.Connection {
	if target.Scheme == "moqt" {
		trust := &tls.Config{InsecureSkipVerify: true, NextProtos: []string{"moq-00"}}
		return quicmoq.NewClient(must(quic.DialAddr(ctx, target.Host, trust, config)))
	}
	dialer := webtransport.Dialer{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}
	_, session, err := dialer.Dial(ctx, target.String(), nil)
	check(err)
	return webtransportmoq.NewClient(session)
}

func subscribe(target *url.URL) {
	session := must(start(dial(target)))
	fmt.Println("ready")
	var track *moq.RemoteTrack
	if *carriage == "fetch" {
		track = must(session.Fetch(ctx, []string{namespace}, "track"))
	} else {
		track = must(session.Subscribe(ctx, []string{namespace}, "track"))
	}
	for {
		o := must(track.ReadObject(ctx))
		fmt.Printf("object %d.%d=%s\n", o.GroupID, o.ObjectID, o.Payload)
	}
}

func main() {
	flag.Parse()
	role := map[string]func(*url.URL){"serve": serve, "subscribe": subscribe}[flag.Arg(0)]
	var address, hash string
	must(fmt.Scanln(&address, &namespace, &hash))
	go role(must(url.Parse(address)))
	fmt.Scanln()
}
