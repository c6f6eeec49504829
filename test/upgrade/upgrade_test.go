//go:build upgrade

package upgrade

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/go-logr/logr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/plimsoll-io/plimsoll/test/cluster"
)

// The floor of an emergency that has ended does not fall during the test.
const values = `
recoveryPeriod: 1h
guard: {timeoutSeconds: 10}
extraArgs: [--leader-elect-lease-duration=15s]
`

// stage is one step of a rolling upgrade, after which every subject is checked.
type stage struct {
	name   string
	step   func(context.Context) error
	leader *cluster.Replica
	// upgraded are the replicas that run the working tree afterwards.
	upgraded []*cluster.Replica
}

func TestUpgrade(t *testing.T) {
	for i, commit := range releases {
		t.Run(commit[:7], func(t *testing.T) {
			upgradeFrom(t, commit, slices.DeleteFunc(slices.Clone(subjects), func(sub subject) bool { return sub.since > i }))
		})
	}
}

func upgradeFrom(t *testing.T, commit string, subjects []subject) {
	r := start(t, commit)
	for _, sub := range subjects {
		r.in(t, sub, "store", sub.store)
	}
	stored := map[string]facts{}
	for _, sub := range subjects {
		r.in(t, sub, "the release", func(s space) {
			sub.check(s)
			stored[sub.name] = s.stored()
		})
	}

	// The leader is upgraded last, so that each version gets to lead with the other beside it.
	last, err := r.Leader(t.Context())
	check(t, err)
	first := r.Replicas[1-slices.Index(r.Replicas, last)]
	releaseFields, releaseMetrics := scalerFields(t, last), metrics(t, last)
	maps.Copy(releaseMetrics, metrics(t, first))

	one := []*cluster.Replica{first}
	for _, stage := range []stage{
		{"new chart", func(ctx context.Context) error { return r.Install(ctx) }, last, nil},
		{"old leads new", first.Upgrade, last, one},
		{"new leads old", r.handOver(last, last.Start), first, one},
		{"old leads again", r.handOver(first, first.Start), last, one},
		{"both new", r.handOver(last, last.Upgrade), first, r.Replicas},
	} {
		if t.Failed() {
			return
		}
		check(t, stage.step(t.Context()))
		leader, err := r.Leader(t.Context())
		if check(t, err); leader != stage.leader {
			t.Fatalf("%s: the wrong replica leads", stage.name)
		}
		r.newChart, r.newLeader, r.upgraded = true, leader == first, stage.upgraded
		if r.newLeader && !r.listed {
			check(t, r.AwaitGuard(t.Context()))
			r.listed = true
		}
		for _, sub := range subjects {
			r.in(t, sub, stage.name, func(s space) {
				sub.check(s)
				if !sub.changes {
					s.stillHas(stored[sub.name])
				}
			})
		}
	}
	for _, sub := range subjects {
		if sub.finish != nil {
			r.in(t, sub, "finish", sub.finish)
		}
	}

	t.Run("Scaler fields", func(t *testing.T) {
		keeps(t, releaseFields, scalerFields(t, first), "Scaler.status.lastRefusal.granted has the type integer",
			"/apis/autoscaling.plimsoll.io/v1alpha1/namespaces/{namespace}/scalers/{name}/scale has put")
	})
	t.Run("metrics", func(t *testing.T) {
		keeps(t, releaseMetrics, metrics(t, first).Union(metrics(t, last)),
			"plimsoll_scale_requests_total has the label outcome", "plimsoll_scale_request_duration_seconds is a HISTOGRAM",
			"plimsoll_moves_total has the label reason", "plimsoll_roles is a GAUGE", "plimsoll_roles_by_state has state=Stopped",
			"plimsoll_findings has type=BypassesScaler", "plimsoll_reports_dropped_total is a COUNTER")
	})
}

// rollout is a cluster on its way from the release to the working tree.
type rollout struct {
	*cluster.Cluster
	admin client.Client
	// newChart is set once the CRDs are the working tree's, and newLeader while one of its replicas leads.
	newChart, newLeader bool
	// listed is set once such a replica has led.
	listed   bool
	upgraded []*cluster.Replica
	late     lateWrite
}

// mixed reports whether replicas of both versions run.
func (r *rollout) mixed() bool { return len(r.upgraded) == 1 }

func start(t *testing.T, commit string) *rollout {
	ctrllog.SetLogger(logr.Discard())
	built, err := cluster.BuildRelease(t.Context(), commit, os.Stderr)
	check(t, err)
	dir, err := os.MkdirTemp("", "plimsoll-upgrade-")
	check(t, err)
	t.Cleanup(func() {
		if t.Failed() {
			t.Log("The cluster's logs are in", dir)
		} else {
			os.RemoveAll(dir)
		}
	})
	r := &rollout{}
	r.Cluster, err = cluster.StartRelease(t.Context(), cluster.Options{Dir: dir, Intercept: true, Values: []string{values}}, built)
	check(t, err)
	t.Cleanup(r.Stop)
	for _, replica := range r.Replicas {
		replica.Intercept(func(w http.ResponseWriter, req *http.Request, apiserver http.Handler) {
			if !r.late.catches(w, req, apiserver) {
				apiserver.ServeHTTP(w, req)
			}
		})
	}
	r.admin, err = client.New(r.Admin, client.Options{})
	check(t, err)
	var namespaces strings.Builder
	for _, sub := range subjects {
		fmt.Fprintf(&namespaces, "---\n{apiVersion: v1, kind: Namespace, metadata: {name: %s}}\n", sub.name)
	}
	check(t, r.Apply(t.Context(), "# One for each subject.\n"+namespaces.String()))
	return r
}

// handOver stops the leader, and brings it back once the other replica leads.
func (r *rollout) handOver(leader *cluster.Replica, back func(context.Context) error) func(context.Context) error {
	return func(ctx context.Context) error {
		leader.Stop()
		if _, err := r.Leader(ctx); err != nil {
			return err
		}
		return back(ctx)
	}
}

func (r *rollout) in(t *testing.T, sub subject, stage string, do func(space)) {
	t.Run(stage+"/"+sub.name, func(t *testing.T) { do(space{t, r, sub.name}) })
}
