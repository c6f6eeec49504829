package server

import (
	"context"
	"net/http"
	"strings"

	"k8s.io/apimachinery/pkg/util/waitgroup"
	"k8s.io/apiserver/pkg/authentication/authenticator"
	"k8s.io/apiserver/pkg/authorization/authorizer"
	genericapiserver "k8s.io/apiserver/pkg/server"

	"github.com/plimsoll-io/plimsoll/internal/guard"
	"github.com/plimsoll-io/plimsoll/internal/model/webhooks"
)

// separately gives reviews and probes filters of their own, so that they share no limit with
// Scalers. If a review were turned away, its write would fail, or pass unguarded. If a probe were, the
// kubelet would take the replica, and so its guard, out of the Service.
//
// Neither competes with Scalers for the streams of an HTTP/2 connection: kube-apiserver calls a
// webhook's Service over HTTP/1.1, and the kubelet connects anew for each probe.
func separately(reviews http.Handler, callers authenticator.Request) func(http.Handler, *genericapiserver.Config) http.Handler {
	return func(api http.Handler, config *genericapiserver.Config) http.Handler {
		limited := genericapiserver.DefaultBuildHandlerChain(api, config)
		probes := genericapiserver.DefaultBuildHandlerChain(api, unlimited(config))
		guarded := reviewChain(reviews, callers, config)
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			switch path := r.URL.Path; {
			case strings.HasPrefix(path, webhooks.Prefix):
				guarded.ServeHTTP(w, guard.HideSecret(r))
			case path == "/livez", path == "/readyz", path == "/healthz":
				probes.ServeHTTP(w, r)
			default:
				limited.ServeHTTP(w, r)
			}
		})
	}
}

func unlimited(config *genericapiserver.Config) *genericapiserver.Config {
	own := *config
	own.MaxRequestsInFlight, own.MaxMutatingRequestsInFlight, own.FlowControl = 0, 0, nil
	return &own
}

// reviewChain keeps the standard filters, for the audit ID and log, the deadline and the
// recovery from panics, but leaves them no reason to refuse a review or to ask the host about it.
// The guard bounds its own work, because only it can refuse in a way that stops the write.
func reviewChain(reviews http.Handler, callers authenticator.Request, config *genericapiserver.Config) http.Handler {
	own := unlimited(config)
	own.Authentication = genericapiserver.AuthenticationInfo{Authenticator: callers}
	own.Authorization.Authorizer = authorizer.AuthorizerFunc(func(_ context.Context, a authorizer.Attributes) (authorizer.Decision, string, error) {
		// Only impersonation asks about a resource here.
		if a.IsResourceRequest() {
			return authorizer.DecisionDeny, "the guard takes no impersonation", nil
		}
		return authorizer.DecisionAllow, "", nil
	})
	// The standard filters refuse what arrives once the server has begun to drain. A review is
	// answered for as long as its connection is open, and net/http waits for a late one.
	own.ShutdownSendRetryAfter, own.NonLongRunningRequestWaitGroup = false, new(waitgroup.SafeWaitGroup)
	chain := genericapiserver.DefaultBuildHandlerChain(reviews, own)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if inFlight := config.NonLongRunningRequestWaitGroup; inFlight.Add(1) == nil {
			defer inFlight.Done()
		}
		chain.ServeHTTP(w, r)
	})
}
