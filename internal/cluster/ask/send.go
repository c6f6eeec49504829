package ask

import (
	"bufio"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"

	"k8s.io/client-go/rest"

	"github.com/plimsoll-io/plimsoll/internal/model/answers"
	"github.com/plimsoll-io/plimsoll/internal/model/bounds"
	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
)

// maxHeader is what a response may have before its body.
const maxHeader = 32 << 10

func request(ctx context.Context, q answers.Question, base string) (*http.Request, error) {
	r, err := http.NewRequestWithContext(ctx, http.MethodGet, base+q.Path, nil)
	if err != nil || !strings.HasPrefix(q.Path, "/") {
		return nil, bounds.UnavailableError("spec.probe.path is not a path")
	}
	r.Header = http.Header{"User-Agent": {"plimsoll-probe"}, "Accept": {"application/json, */*;q=0.1"}}
	if q.Format == plimsoll.ProbePrometheus {
		r.Header.Set("Accept", "text/plain;version=0.0.4, */*;q=0.1")
	}
	return r, nil
}

// Directly is a Sender that connects to the pod. It does without an http.Transport, which logs what a server sends unasked.
func Directly(ctx context.Context, q answers.Question) (*http.Response, error) {
	r, err := request(ctx, q, q.Scheme+"://"+q.Address.String())
	if err != nil {
		return nil, err
	}
	raw, err := new(net.Dialer).DialContext(ctx, "tcp", q.Address.String())
	if err != nil {
		return nil, fmt.Errorf("could not be reached (%w)", errors.Unwrap(err))
	}
	context.AfterFunc(ctx, func() { _ = raw.Close() })
	conn := raw
	if q.Scheme == "https" {
		conn = tls.Client(raw, &tls.Config{InsecureSkipVerify: true})
	}
	r.Close = true
	limited := &io.LimitedReader{R: conn, N: maxHeader}
	var response *http.Response
	if err = r.Write(conn); err == nil {
		response, err = http.ReadResponse(bufio.NewReader(limited), r)
	}
	if err != nil {
		return nil, errors.New("did not answer with " + strings.ToUpper(q.Scheme))
	}
	// Closing the body itself would read the rest of it.
	limited.N, response.Body = 2*maxAnswer, io.NopCloser(response.Body)
	return response, nil
}

// Proxied returns a Sender that goes through kube-apiserver's pods/proxy, with the rights of a user.
func Proxied(config *rest.Config) (Sender, error) {
	server, _, err := rest.DefaultServerUrlFor(config)
	if err != nil {
		return nil, err
	}
	transport, err := rest.TransportFor(config)
	return func(ctx context.Context, q answers.Question) (*http.Response, error) {
		pod := fmt.Sprintf("%s:%s:%d", q.Scheme, url.PathEscape(q.Pod), q.Address.Port())
		r, err := request(ctx, q, server.JoinPath("api/v1/namespaces", q.Namespace, "pods", pod, "proxy").String())
		if err != nil {
			return nil, err
		}
		// An http.Client would follow a pod's redirect, with the user's credentials.
		response, err := transport.RoundTrip(r)
		if err != nil {
			return nil, errors.New("could not be reached through kube-apiserver")
		} else if response.StatusCode == http.StatusForbidden {
			_ = response.Body.Close()
			return nil, errors.New("answered with status 403, or you may not get pods/proxy")
		}
		return response, nil
	}, err
}
