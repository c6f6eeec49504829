package server

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apiserver/pkg/audit"
	"k8s.io/apiserver/pkg/authentication/authenticator"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/authorization/authorizerfactory"
	genericapiserver "k8s.io/apiserver/pkg/server"
	"k8s.io/apiserver/pkg/server/dynamiccertificates"
	"k8s.io/apiserver/pkg/util/compatibility"
	"k8s.io/client-go/rest"

	"github.com/plimsoll-io/plimsoll/pkg/registry"
	"github.com/plimsoll-io/plimsoll/test/cluster"
)

// rig is a generic server on loopback with Plimsoll's filters, and room for one read and one write.
type rig struct {
	*testing.T
	url    string
	roots  *x509.CertPool
	config *genericapiserver.Config
	// A request with the query "hold" says on entered that it has arrived, and waits for release.
	entered chan struct{}
	release func()
	stop    func()
	stopped chan struct{}
}

func serve(t *testing.T, clients guardClients) *rig {
	t.Helper()
	held := make(chan struct{})
	r := &rig{T: t, roots: x509.NewCertPool(), entered: make(chan struct{}), release: sync.OnceFunc(func() { close(held) }), stopped: make(chan struct{})}
	handler := http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if req.URL.Query().Has("hold") {
			r.entered <- struct{}{}
			<-held
		}
		if _, ok := req.Context().Deadline(); !ok || audit.GetAuditIDTruncated(req.Context()) == "" {
			http.Error(w, "the context lacks a deadline or an audit ID", http.StatusInternalServerError)
		}
	})

	ca := cluster.NewAuthority("serving")
	pair := ca.Issue("plimsoll")
	r.roots.AppendCertsFromPEM(ca.PEM)
	cert, err := dynamiccertificates.NewStaticCertKeyContent("serving", pair.Cert, pair.Key)
	r.check(err)
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	r.check(err)
	r.url = "https://" + listener.Addr().String()

	r.config = genericapiserver.NewConfig(serializer.NewCodecFactory(registry.NewScheme()))
	r.config.SecureServing = &genericapiserver.SecureServingInfo{Listener: listener, Cert: cert}
	r.config.EffectiveVersion, r.config.LoopbackClientConfig = compatibility.DefaultBuildEffectiveVersion(), &rest.Config{}
	r.config.MaxRequestsInFlight, r.config.MaxMutatingRequestsInFlight = 1, 1
	r.config.Authorization.Authorizer = authorizerfactory.NewAlwaysAllowAuthorizer()
	r.config.Authentication.Authenticator = authenticator.RequestFunc(func(req *http.Request) (*authenticator.Response, bool, error) {
		if req.Header.Get("Authorization") != "" {
			return nil, false, errors.New("the host answers no TokenReview")
		}
		return &authenticator.Response{User: &user.DefaultInfo{Name: "somebody"}}, true, nil
	})
	callers, err := clients.applyTo(r.config)
	r.check(err)
	r.config.BuildHandlerChainFunc = separately(handler, callers)
	server, err := r.config.Complete(nil).New("test", genericapiserver.NewEmptyDelegate())
	r.check(err)
	server.Handler.NonGoRestfulMux.Handle("/scaler", handler)

	ctx, stop := context.WithCancel(t.Context())
	r.stop = stop
	prepared := server.PrepareRun()
	go func() {
		defer close(r.stopped)
		if err := prepared.RunWithContext(ctx); err != nil {
			t.Error(err)
		}
	}()
	t.Cleanup(func() {
		r.release()
		<-r.stopped
	})
	r.await(http.StatusOK, "GET /readyz")
	return r
}

func (r *rig) check(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

type option func(*http.Request, *tls.Config)

func header(name, value string) option {
	return func(req *http.Request, _ *tls.Config) { req.Header.Set(name, value) }
}

// presenting sends a certificate whichever CAs the server asks for, as client-go does.
func presenting(pair cluster.KeyPair) option {
	return func(_ *http.Request, config *tls.Config) {
		config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
			cert, err := tls.X509KeyPair(pair.Cert, pair.Key)
			return &cert, err
		}
	}
}

// answers makes a request such as "GET /readyz" on a new connection, and checks its status.
func (r *rig) answers(want int, request string, options ...option) error {
	method, path, _ := strings.Cut(request, " ")
	req, err := http.NewRequestWithContext(r.Context(), method, r.url+path, nil)
	if err != nil {
		return err
	}
	config := &tls.Config{RootCAs: r.roots}
	for _, apply := range options {
		apply(req, config)
	}
	response, err := (&http.Transport{TLSClientConfig: config, DisableKeepAlives: true}).RoundTrip(req)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != want {
		return fmt.Errorf("%s got %d, want %d", request, response.StatusCode, want)
	}
	return nil
}

func (r *rig) await(want int, request string, options ...option) {
	r.Helper()
	var last error
	if wait.PollUntilContextTimeout(r.Context(), 10*time.Millisecond, time.Minute, true, func(context.Context) (bool, error) {
		last = r.answers(want, request, options...)
		return last == nil, nil
	}) != nil {
		r.Fatal(last)
	}
}

// hold returns once a request is in its handler. The result says how it was answered.
func (r *rig) hold(request string) <-chan error {
	r.Helper()
	result := make(chan error, 1)
	go func() { result <- r.answers(http.StatusOK, request+"?hold") }()
	select {
	case <-r.entered:
	case err := <-result:
		r.Fatalf("%s did not reach its handler: %v", request, err)
	}
	return result
}

const review = "POST /guard/open/secret"

func TestReviewsAndProbesShareNoLimit(t *testing.T) {
	r := serve(t, guardClients{})
	held := []<-chan error{r.hold(review), r.hold(review), r.hold("GET /scaler"), r.hold("PUT /scaler")}
	r.check(r.answers(http.StatusTooManyRequests, "GET /scaler"))
	r.check(r.answers(http.StatusTooManyRequests, "PUT /scaler"))
	for _, request := range []string{review + "?timeout=3s", "GET /readyz", "GET /livez", "GET /healthz"} {
		r.check(r.answers(http.StatusOK, request))
	}
	r.release()
	for _, result := range held {
		r.check(<-result)
	}
}

func TestReviewsDoNotAskTheHost(t *testing.T) {
	r := serve(t, guardClients{})
	token := header("Authorization", "Bearer token")
	r.check(r.answers(http.StatusUnauthorized, "GET /scaler", token))
	r.check(r.answers(http.StatusOK, review, token))
	r.check(r.answers(http.StatusOK, review, header("Impersonate-User", "admin")))
}

func TestReviewIsDrained(t *testing.T) {
	r := serve(t, guardClients{})
	result := r.hold(review)
	r.stop()
	r.check(wait.PollUntilContextTimeout(t.Context(), 10*time.Millisecond, time.Minute, true, func(context.Context) (bool, error) {
		return r.answers(http.StatusOK, "GET /scaler") != nil, nil
	}))
	select {
	case <-r.config.DrainedNotify():
		t.Fatal("the server counts as drained while it has a review")
	default:
	}
	r.release()
	r.check(<-result)
	<-r.stopped
}

func TestReviewIsAnsweredWhileDraining(t *testing.T) {
	r := serve(t, guardClients{})
	// Draining begins with this call.
	r.config.NonLongRunningRequestWaitGroup.Wait()
	r.check(r.answers(http.StatusServiceUnavailable, "PUT /scaler"))
	r.check(r.answers(http.StatusOK, review))
}

func TestGuardClients(t *testing.T) {
	first, second := cluster.NewAuthority("first"), cluster.NewAuthority("second")
	file := filepath.Join(t.TempDir(), "ca.crt")
	trust := func(ca *cluster.Authority) {
		if err := errors.Join(os.WriteFile(file+".new", ca.PEM, 0o600), os.Rename(file+".new", file)); err != nil {
			t.Fatal(err)
		}
	}
	trust(first)

	t.Run("any name", func(t *testing.T) {
		r := serve(t, guardClients{caFile: file})
		r.check(r.answers(http.StatusOK, review, presenting(first.Issue("anybody"))))
		r.check(r.answers(http.StatusUnauthorized, review, presenting(second.Issue("anybody"))))
		r.check(r.answers(http.StatusUnauthorized, review))
	})
	t.Run("listed names, and a new CA", func(t *testing.T) {
		r := serve(t, guardClients{caFile: file, names: []string{"a", "b"}})
		r.check(r.answers(http.StatusOK, review, presenting(first.Issue("b"))))
		r.check(r.answers(http.StatusUnauthorized, review, presenting(first.Issue("c", "system:masters"))))
		trust(second)
		r.await(http.StatusOK, review, presenting(second.Issue("a")))
		r.check(r.answers(http.StatusUnauthorized, review, presenting(first.Issue("b"))))
	})
}

func TestBadGuardClientFlags(t *testing.T) {
	garbage := filepath.Join(t.TempDir(), "ca.crt")
	if err := os.WriteFile(garbage, []byte("not a certificate"), 0o600); err != nil {
		t.Fatal(err)
	}
	for want, clients := range map[string]guardClients{
		"--guard-client-names needs --guard-client-ca-file": {names: []string{"a"}},
		"no name may be empty":                              {caFile: garbage, names: []string{"a", ""}},
		"reading --guard-client-ca-file: open":              {caFile: garbage + ".absent"},
		"reading --guard-client-ca-file: error loading":     {caFile: garbage},
	} {
		_, err := clients.applyTo(&genericapiserver.Config{})
		if err = errors.Join(append(clients.validate(), err)...); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%+v gives %v, want %q", clients, err, want)
		}
	}
}
