package cluster

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"sync/atomic"
	"time"

	registration "k8s.io/api/admissionregistration/v1"
	"k8s.io/client-go/rest"
)

// startBalancer does what a Service does: each new connection goes to the next ready replica.
func (c *Cluster) startBalancer() error {
	var turn atomic.Uint32
	return c.relay(c.servicePort, func() int {
		first := int(turn.Add(1))
		for i := range c.Replicas {
			if r := c.Replicas[(first+i)%len(c.Replicas)]; r.Ready(context.Background()) == nil {
				return r.port
			}
		}
		return 0
	})
}

// relay passes each connection to a port on to the port that backend gives, unless that is 0.
func (c *Cluster) relay(port int, backend func() int) error {
	listener, err := listen(port)
	if err != nil {
		return err
	}
	c.closers = append(c.closers, listener)
	pass := func(client net.Conn) {
		defer client.Close()
		to := backend()
		if to == 0 {
			return
		} else if server, err := new(net.Dialer).DialContext(context.Background(), "tcp", address(to)); err == nil {
			go func() {
				_, _ = io.Copy(server, client)
				server.Close()
			}()
			_, _ = io.Copy(client, server)
		}
	}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go pass(client)
		}
	}()
	return nil
}

// StartWebhook runs a program that serves a webhook, which kube-apiserver reaches as it does the guard: by a
// Service and through a relay. The program gets an address, and a directory with tls.crt and tls.key, as its arguments.
func (c *Cluster) StartWebhook(ctx context.Context, name string) (config registration.WebhookClientConfig, err error) {
	port, front, dir := freePort(), freePort(), c.path("pki", name)
	err = errors.Join(
		build(ctx, name, Root(), c.Progress, "-o", c.Bin(name), "./test/cmd/"+name), c.ca.writeDir(dir, name+".default.svc"), c.relay(front, func() int { return port }),
		c.Apply(ctx, fmt.Sprintf("{apiVersion: v1, kind: Service, metadata: {name: %q}, spec: {type: ExternalName, externalName: localhost}}", name)))
	if err == nil {
		_, err = c.spawn(name, c.Bin(name), nil, address(port), dir)
	}
	return registration.WebhookClientConfig{Service: &registration.ServiceReference{Namespace: "default", Name: name, Port: new(int32(front))}, CABundle: c.ca.PEM}, err
}

// serve serves until the cluster stops, with TLS if there is a name for the certificate.
func (c *Cluster) serve(name string, handler http.Handler) (port int, err error) {
	port = freePort()
	listener, err := listen(port)
	if err != nil {
		return 0, err
	}
	server := &http.Server{Handler: handler, ReadHeaderTimeout: time.Minute, ErrorLog: log.New(io.Discard, "", 0)}
	c.closers = append(c.closers, server)
	if name == "" {
		go func() { _ = server.Serve(listener) }()
		return port, nil
	}
	pair := c.ca.Issue(name)
	server.TLSConfig = &tls.Config{Certificates: []tls.Certificate{must(tls.X509KeyPair(pair.Cert, pair.Key))}}
	go func() { _ = server.ServeTLS(listener, "", "") }()
	return port, nil
}

// ServeTLS serves on loopback until the cluster stops, with a certificate from the cluster's CA.
func (c *Cluster) ServeTLS(handler http.Handler) (url string, err error) {
	port, err := c.serve("localhost", handler)
	return "https://" + address(port), err
}

// Interceptor stands between a replica and kube-apiserver, to watch calls or to spoil them.
type Interceptor func(w http.ResponseWriter, r *http.Request, apiserver http.Handler)

// Intercept sets the replica's Interceptor, or clears it. It needs Options.Intercept.
func (r *Replica) Intercept(f Interceptor) { r.interceptor.Store(&f) }

func (r *Replica) startProxy() error {
	c := r.cluster
	transport, err := rest.TransportFor(rest.AnonymousClientConfig(c.Admin))
	if err != nil {
		return err
	}
	target := must(url.Parse(c.Admin.Host))
	proxy := &httputil.ReverseProxy{
		Rewrite:   func(req *httputil.ProxyRequest) { req.SetURL(target) },
		Transport: transport, ErrorLog: log.New(io.Discard, "", 0),
	}
	r.proxyURL, err = c.ServeTLS(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if f := r.interceptor.Load(); f != nil && *f != nil {
			(*f)(w, req, proxy)
		} else {
			proxy.ServeHTTP(w, req)
		}
	}))
	return err
}
