//go:build e2e

package e2e

import (
	"context"
	"net/http"
	"path"
	"sync/atomic"
	"testing"

	"github.com/plimsoll-io/plimsoll/test/scaleclient"
)

// withoutWatch restarts the replicas, runs ready, and then keeps the first from watching a resource
// until the test ends. It returns that replica's Scaler a, as the HPA reaches it.
func (s space) withoutWatch(resource string, ready func()) scaleclient.Target {
	broken, cut := context.WithCancel(s.Context())
	var refused atomic.Bool
	env.Replicas[0].Intercept(func(w http.ResponseWriter, req *http.Request, apiserver http.Handler) {
		switch {
		case req.URL.Query().Get("watch") != "true" || path.Base(req.URL.Path) != resource:
			route(w, req, apiserver)
		case broken.Err() != nil:
			refused.Store(true)
			http.Error(w, "not now", http.StatusTooManyRequests)
		default:
			ctx, cancel := context.WithCancel(req.Context())
			defer cancel()
			defer context.AfterFunc(broken, cancel)()
			route(w, req.WithContext(ctx), apiserver)
		}
	})
	s.Cleanup(func() {
		env.Replicas[0].Intercept(route)
		s.restart()
	})
	s.restart()
	ready()
	scaler := s.throughEach(asHPA)[0].Scaler(s.ns, "a")
	// Everything is read live just after a start, which would hide a stale cache.
	s.eventually(func() error {
		calls := s.calls()
		s.check(scaler.Update(s.Context(), 1).Err)
		return differ(0, calls("/statefulsets"))
	})
	cut()
	s.eventually(func() error { return differ(true, refused.Load()) })
	return scaler
}

func TestAnAutoscalerIsNotAnsweredFromABrokenWatch(t *testing.T) {
	t.Run("of workloads", func(t *testing.T) {
		s := alone(t)
		s.groups(3)
		scaler := s.withoutWatch("statefulsets", func() { s.role("floor: 3") })
		s.kubectl("scale sts/a --replicas=5")
		s.equal(int32(5), scaler.Get(t.Context()).Spec.Replicas)
		s.equal(int32(3), scaler.Update(t.Context(), 1).Spec.Replicas)
		s.hasCounts(3)
	})
	t.Run("of roles", func(t *testing.T) {
		s := alone(t)
		s.groups(3)
		scaler := s.withoutWatch("scalingroles", func() { s.role("floor: 3") })
		// Otherwise the other replica may take the record away, which would hide a stale role.
		s.intercept(func(w http.ResponseWriter, req *http.Request, apiserver http.Handler) {
			if req.Method == http.MethodGet {
				apiserver.ServeHTTP(w, req)
			} else {
				http.Error(w, "not now", http.StatusServiceUnavailable)
			}
		})
		s.apply("%s", roleManifest("r", "autoscaling: Forbidden"))
		s.equal(http.StatusNotFound, scaler.Get(t.Context()).Code)
	})
	t.Run("of owners", func(t *testing.T) {
		s := alone(t)
		s.apply("%s", workload{name: "a", replicas: 3, owner: s.product("copies: 3")})
		scaler := s.withoutWatch("products", func() { s.role("floorExpression: owner.spec.copies") })
		s.product("copies: 2")
		s.equal(int32(2), scaler.Update(t.Context(), 1).Spec.Replicas)
		s.hasCounts(2)
	})
}
