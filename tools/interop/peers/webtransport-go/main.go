// quic-go/webtransport-go as a client and as a server that do as they are told. src/webtransport/endpoint.ts has the orders and
// the reports.
package main

import (
	"bufio"
	"context"
	"crypto/sha256"
	"crypto/tls"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"net"
	"net/http"
	"net/url"
	"os"
	"sync"

	"github.com/quic-go/quic-go"
	"github.com/quic-go/quic-go/http3"
	"github.com/quic-go/webtransport-go"
)

var (
	pemFile  = flag.String("identity", "", "")
	credit   = flag.Bool("credit", false, "use WebTransport's own flow control, with small limits")
	ctx      = context.Background()
	sessions sync.Map
)

type fields map[string]any

type order struct {
	Session, Do, URL, Hash, Reason string
	Protocols                      []string
	Bidi, Bare                     bool
	Bytes, Reliable                int
	Code                           uint64
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func report(session, kind string, details fields) {
	details["session"], details["type"] = session, kind
	fmt.Println(string(must(json.Marshal(details))))
}

func quicConfig() *quic.Config {
	return &quic.Config{EnableDatagrams: true, EnableStreamResetPartialDelivery: true, Tracer: newWatcher}
}

func limits() *webtransport.Config {
	if !*credit {
		return nil
	}
	return &webtransport.Config{MaxIncomingStreams: 4, MaxIncomingUniStreams: 4, MaxIncomingData: 64_000}
}

func portOf(address net.Addr) int {
	return address.(*net.UDPAddr).Port
}

func serve() {
	type connectionKey struct{}
	certificate := must(tls.LoadX509KeyPair(*pemFile, *pemFile))
	identity := &tls.Config{Certificates: []tls.Certificate{certificate}, NextProtos: []string{http3.NextProtoH3}}
	server := &webtransport.Server{
		Config:               limits(),
		ApplicationProtocols: []string{"second"},
		CheckOrigin:          func(*http.Request) bool { return true },
		H3: &http3.Server{
			TLSConfig:  identity,
			QUICConfig: quicConfig(),
			ConnContext: func(parent context.Context, conn *quic.Conn) context.Context {
				return context.WithValue(parent, connectionKey{}, conn)
			},
		},
	}
	server.H3.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		web, err := server.Upgrade(w, r)
		if err != nil {
			report(r.URL.RequestURI(), "error", fields{"message": err.Error()})
			w.WriteHeader(http.StatusBadRequest)
			return
		}
		conn := r.Context().Value(connectionKey{}).(*quic.Conn)
		start(r.URL.RequestURI(), web, conn)
	})
	socket := must(net.ListenUDP("udp", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)}))
	report("", "ready", fields{"port": portOf(socket.LocalAddr()), "goawayPort": portOf(serveGoaway(identity).Addr())})
	log.Fatal(server.Serve(socket))
}

func dial(o order) error {
	trust := &tls.Config{NextProtos: []string{http3.NextProtoH3}, InsecureSkipVerify: true}
	trust.VerifyConnection = func(state tls.ConnectionState) error {
		if fmt.Sprintf("%x", sha256.Sum256(state.PeerCertificates[0].Raw)) != o.Hash {
			return errors.New("the certificate has another hash")
		}
		return nil
	}
	// Transport.Dial would close the connection right behind a session's close, and so might lose its code.
	conn, err := quic.DialAddr(ctx, must(url.Parse(o.URL)).Host, trust, quicConfig())
	if err != nil {
		return err
	}
	transport := &webtransport.Transport{Config: limits(), ApplicationProtocols: o.Protocols}
	_, web, err := must(transport.NewClientConn(conn)).Dial(ctx, o.URL, nil)
	if err != nil {
		conn.CloseWithError(0, err.Error())
		return err
	}
	start(o.Session, web, conn)
	return nil
}

func main() {
	flag.Parse()
	if flag.Arg(0) == "serve" {
		go serve()
	} else {
		report("", "ready", fields{})
	}
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		var o order
		must(0, json.Unmarshal(lines.Bytes(), &o))
		if found, ok := sessions.Load(o.Session); ok {
			found.(chan order) <- o
		} else if o.Do == "dial" {
			if err := dial(o); err != nil {
				report(o.Session, "error", fields{"message": err.Error()})
			}
		}
	}
}
