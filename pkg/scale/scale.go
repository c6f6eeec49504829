// Package scale makes every write to a count, and knows all that a ledger means. reserve.go says
// what keeps two writes apart, stop.go how a stop is restored, and contest.go when to back off.
//
// It is part of the server. Programs outside this module want pkg/constraints.
package scale

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"time"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/utils/lru"

	"github.com/plimsoll-io/plimsoll/internal/cluster"
	"github.com/plimsoll-io/plimsoll/internal/model/bounds"
	"github.com/plimsoll-io/plimsoll/internal/model/records"
	"github.com/plimsoll-io/plimsoll/internal/model/workloads"
	"github.com/plimsoll-io/plimsoll/internal/report"
	autoscaling "github.com/plimsoll-io/plimsoll/pkg/apis/autoscaling/v1alpha1"
)

var scalers = autoscaling.GroupVersion.WithResource("scalers").GroupResource()

// store is the cluster, as far as a Service needs it.
type store interface {
	Ready() error
	Cached() bounds.Source
	// Fresh is Cached, but for the kinds of workload and owner whose watch is broken.
	Fresh() bounds.Source
	// cacheIsCurrent is false while the cache may be far behind.
	cacheIsCurrent() bool
	// together makes some reads in any order, and returns when all are done.
	together(reads []func())
	Live(candidates ...string) bounds.Source
	Resolver(ctx context.Context, namespace string, source bounds.Source) *bounds.Resolver
	Record(ctx context.Context, namespace, name string) (*records.ScalerRecord, error)
	LiveRecord(ctx context.Context, namespace, name string) (*records.ScalerRecord, error)
	// SaveLedger and writeCount succeed only on the version that they are given.
	SaveLedger(ctx context.Context, ledger *records.Ledger) error
	writeCount(ctx context.Context, g *workloads.Group, replicas int32, dryRun bool) (*workloads.Workload, error)
	// release moves the resourceVersion of a group's holder, and no count.
	release(ctx context.Context, g *workloads.Group) error
}

// Service makes every write that Plimsoll makes to a count, and admits those of others. Each of
// its ways in gathers a view, asks the decision, reserves, writes, and reports: Update for a
// Scaler, Admit for the guard, and Move for what Plimsoll does by itself.
type Service struct {
	store    store
	reporter *report.Reporter
	// autoscalerUsers poll and write conditionally, so a stale answer does them no harm.
	autoscalerUsers sets.Set[string]
	autoscalersOf   func(namespace, scaler string) []corev1.ObjectReference
	// jitter keeps replicas that have lost a race from meeting again. It gives from 0 to 1.
	jitter func() float64

	scalerTurns, guardTurns turns
	contests                contests
	// checked holds the refusals that a live read has borne out.
	checked *lru.Cache
	// complete holds the versions of roles whose groups the cache has been seen to have.
	complete *lru.Cache
	// firstSeen holds since when this replica has known of each open reservation.
	firstSeen *cache.Expiring
	// failed holds the groups that are pausing after a move has failed, and moved those that a
	// move has written. Both go by the role's generation too.
	failed, moved *cache.Expiring
}

// New returns a Service. autoscalersOf lists the objects that target a Scaler.
func New(
	h *cluster.Cluster, reporter *report.Reporter, autoscalerUsers sets.Set[string],
	autoscalersOf func(namespace, scaler string) []corev1.ObjectReference,
) *Service {
	s := newService(apiStore{h}, reporter, autoscalerUsers, autoscalersOf)
	h.OnWorkloadChange(func(before, after *workloads.Workload) {
		s.contests.observeWorkload(before, after, h.Inventory.RolesSelecting(cmp.Or(before, after)), time.Now())
	})
	return s
}

func newService(
	store store, reporter *report.Reporter, autoscalerUsers sets.Set[string],
	autoscalersOf func(namespace, scaler string) []corev1.ObjectReference,
) *Service {
	return &Service{
		store: store, reporter: reporter, autoscalerUsers: autoscalerUsers, autoscalersOf: autoscalersOf, jitter: rand.Float64,
		checked: lru.New(50_000), complete: lru.New(50_000),
		firstSeen: cache.NewExpiring(), failed: cache.NewExpiring(), moved: cache.NewExpiring(),
	}
}

// pause waits before an attempt, the longer the more have gone before it.
func (s *Service) pause(ctx context.Context, attempt int) error {
	select {
	case <-ctx.Done():
		return fmt.Errorf("the role's workloads keep changing: %w", ctx.Err())
	case <-time.After(time.Duration(float64(2*time.Millisecond) * math.Pow(1.5, float64(min(attempt, 7))) * (1 + 2*s.jitter()))):
		return nil
	}
}

func requester(ctx context.Context) string {
	if user, ok := request.UserFrom(ctx); ok {
		return user.GetName()
	}
	return ""
}

// Get returns a Scaler's Scale.
func (s *Service) Get(ctx context.Context, namespace, name string) (*autoscalingv1.Scale, error) {
	// Every GET starts as an autoscaler's write does, whatever its roles.
	how := s.firstReading(nil, true)
	record, scaler, err := s.find(ctx, namespace, name, how)
	// An autoscaler's write is conditional on what it has read. Anybody else may only look.
	switch {
	case err != nil, how == fromLive, s.autoscalerUsers.Has(requester(ctx)):
	// Where an entry's count stands is the role's to say, and that may just have been edited.
	case scaler.Groups[0].Entry != nil:
		err = errStale
	default:
		err = s.checkCount(ctx, scaler)
	}
	if errors.Is(err, errStale) {
		record, scaler, err = s.find(ctx, namespace, name, fromLive)
	}
	if err != nil {
		return nil, publicError(name, err)
	}
	return scaleOf(record, scaler), nil
}

func scaleOf(record *records.ScalerRecord, scaler *bounds.Scaler) *autoscalingv1.Scale {
	desired, observed := scaler.Counts()
	// Without a selector the HPA stops and says so. The role's status has the cause.
	selector, _ := scaler.Selector()
	return &autoscalingv1.Scale{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: record.Namespace, Name: record.Name, UID: record.ScalerUID(),
			ResourceVersion: versionOf(scaler.Groups), CreationTimestamp: record.CreationTimestamp,
		},
		Spec:   autoscalingv1.ScaleSpec{Replicas: desired},
		Status: autoscalingv1.ScaleStatus{Replicas: observed, Selector: selector},
	}
}

// versionOf changes whenever one of the groups does. That of an entry does not follow the rest of
// its object, or two Scalers on one object would keep failing each other's preconditions.
func versionOf(groups []*workloads.Group) string {
	if len(groups) == 1 && groups[0].Entry == nil {
		return groups[0].Holder.ResourceVersion
	}
	hash := sha256.New()
	for _, g := range groups {
		if g.Entry == nil {
			hash.Write([]byte(g.Holder.ResourceVersion + ","))
		} else {
			fmt.Fprintf(hash, "%s/%s=%d,", g.Holder.UID, g.Name, g.Replicas)
		}
	}
	return fmt.Sprintf("%x", hash.Sum(nil)[:12])
}

// answerError is an error that is meant for the caller as it is. Any other is Plimsoll's
// own trouble, whatever its status code: a 404 or a 409 of ours must not look like theirs.
type answerError struct{ error }

func (e answerError) Unwrap() error { return e.error }

func publicError(name string, err error) error {
	var answer answerError
	if errors.As(err, &answer) {
		return answer.error
	}
	return apierrors.NewServiceUnavailable(fmt.Sprintf("Scaler %q cannot answer now: %v", name, err))
}
