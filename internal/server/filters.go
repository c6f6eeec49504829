package server

import (
	"net/http"
	"strings"

	"go.opentelemetry.io/otel/propagation"
	"k8s.io/apiserver/pkg/authentication/authenticator"
	apifilters "k8s.io/apiserver/pkg/endpoints/filters"
	genericapiserver "k8s.io/apiserver/pkg/server"
	serverfilters "k8s.io/apiserver/pkg/server/filters"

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

// reviewChain has the few standard filters that a review needs: for its caller, the audit log, the deadline and the
// recovery from panics. None can refuse a review that is authenticated, or ask the host about it. The guard
// bounds its own work, because only it can refuse in a way that stops the write.
func reviewChain(reviews http.Handler, callers authenticator.Request, c *genericapiserver.Config) http.Handler {
	unknown := apifilters.WithFailedAuthenticationAudit(apifilters.Unauthorized(c.Serializer), c.AuditBackend, c.AuditPolicyRuleEvaluator)
	chain := apifilters.WithAudit(reviews, c.AuditBackend, c.AuditPolicyRuleEvaluator, c.LongRunningFunc)
	chain = apifilters.WithAuthentication(chain, callers, unknown, nil, nil)
	chain = apifilters.WithRequestDeadline(chain, c.AuditBackend, c.AuditPolicyRuleEvaluator, c.LongRunningFunc, c.Serializer, c.RequestTimeout)
	chain = serverfilters.WithHTTPLogging(chain)
	chain = apifilters.WithRequestInfo(chain, c.RequestInfoResolver)
	chain = apifilters.WithRequestReceivedTimestamp(chain)
	chain = serverfilters.WithPanicRecovery(chain, c.RequestInfoResolver)
	chain = apifilters.WithAuditInit(chain)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// A review is answered for as long as its connection is open, also once the server has begun to drain.
		if inFlight := c.NonLongRunningRequestWaitGroup; inFlight.Add(1) == nil {
			defer inFlight.Done()
		}
		chain.ServeHTTP(w, r.WithContext(propagation.TraceContext{}.Extract(r.Context(), propagation.HeaderCarrier(r.Header))))
	})
}
