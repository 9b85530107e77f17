package main

import (
	"crypto/tls"
	"net/http"

	"github.com/quic-go/quic-go"
	"github.com/quic-go/quic-go/http3"
	"github.com/quic-go/webtransport-go"
)

// A webtransport.Server cannot send GOAWAY, and the HTTP/3 server under it can. So this listener gives each connection
// an HTTP/3 server of its own, whose sessions carry nothing and take only the order "goaway".
func serveGoaway(identity *tls.Config) *quic.Listener {
	listener := must(quic.ListenAddr("127.0.0.1:0", identity, quicConfig()))
	go func() {
		for {
			server := &http3.Server{}
			webtransport.ConfigureHTTP3Server(server)
			server.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				orders := make(chan order, 8)
				sessions.Store(r.URL.RequestURI(), orders)
				w.(http.Flusher).Flush()
				report(r.URL.RequestURI(), "open", fields{})
				for (<-orders).Do == "goaway" {
					go server.Shutdown(ctx)
				}
			})
			go server.ServeQUICConn(must(listener.Accept(ctx)))
		}
	}()
	return listener
}
