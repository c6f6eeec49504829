// Package scale is the server's part in every write to a count: [Scalers] answers /scale, [Admitter]
// judges the writes of others, and [Writer] reserves and makes those of Plimsoll.
//
// It is part of the server. Programs outside this module want pkg/constraints.
package scale

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/utils/lru"

	"github.com/plimsoll-io/plimsoll/internal/cluster/lookup"
	"github.com/plimsoll-io/plimsoll/internal/model/bounds"
	"github.com/plimsoll-io/plimsoll/internal/model/ledger"
	"github.com/plimsoll-io/plimsoll/internal/model/records"
	"github.com/plimsoll-io/plimsoll/internal/model/workloads"
	"github.com/plimsoll-io/plimsoll/internal/report"
	autoscaling "github.com/plimsoll-io/plimsoll/pkg/apis/autoscaling/v1alpha1"
)

var scalers = autoscaling.GroupVersion.WithResource("scalers").GroupResource()

// Reporter is told of answers and of Events.
type Reporter interface {
	Report(context.Context, report.Answer)
	Event(report.Event)
}

// Scalers answers requests to the /scale of Scalers. Each gathers a view, asks the decision, writes, and reports.
type Scalers struct {
	writer *Writer
	// autoscalerUsers poll and write conditionally, so a stale answer does them no harm.
	autoscalerUsers sets.Set[string]
	autoscalersOf   func(namespace, scaler string) []corev1.ObjectReference
	turns           turns
	// checked holds the refusals that a live read has borne out.
	checked *lru.Cache
}

// NewScalers returns Scalers. autoscalersOf lists the objects that target a Scaler.
func NewScalers(writer *Writer, autoscalerUsers sets.Set[string], autoscalersOf func(namespace, scaler string) []corev1.ObjectReference) *Scalers {
	return &Scalers{writer: writer, autoscalerUsers: autoscalerUsers, autoscalersOf: autoscalersOf, checked: lru.New(50_000)}
}

func requester(ctx context.Context) string {
	if user, ok := request.UserFrom(ctx); ok {
		return user.GetName()
	}
	return ""
}

// found is a Scaler as one Lookup has it.
type found struct {
	*bounds.Scaler
	record *records.ScalerRecord
	lookup *lookup.Lookup
}

// find evaluates a Scaler. Only a live read can say that there is none.
func (s *Scalers) find(ctx context.Context, namespace, name string, level lookup.Level) (f found, err error) {
	f.lookup = s.writer.lookups.In(namespace, level)
	resolver, err := f.lookup.Resolver(ctx)
	if err == nil {
		f.record, err = f.lookup.Record(ctx, name)
	}
	if f.record != nil && err == nil {
		f.Scaler, err = resolver.Scaler(ctx, f.record)
	}
	switch {
	case f.Scaler != nil || err != nil:
		return f, err
	case f.lookup.Level() == lookup.Live:
		return f, answerError{apierrors.NewNotFound(scalers, name)}
	}
	return f, ledger.ErrStale
}

// Get returns a Scaler's Scale.
func (s *Scalers) Get(ctx context.Context, namespace, name string) (*autoscalingv1.Scale, error) {
	f, err := s.find(ctx, namespace, name, lookup.Cached)
	// An autoscaler's write is conditional on what it has read. Anybody else may only look.
	switch {
	case err != nil, f.Live, s.autoscalerUsers.Has(requester(ctx)):
	// Where an entry's count stands is the role's to say, and that may just have been edited.
	case f.Groups[0].Entry != nil:
		err = ledger.ErrStale
	default:
		err = s.checkCount(ctx, f.Scaler)
	}
	if errors.Is(err, ledger.ErrStale) {
		f, err = s.find(ctx, namespace, name, lookup.Live)
	}
	if err != nil {
		return nil, publicError(name, err)
	}
	return scaleOf(f.record, f.Scaler), nil
}

// checkCount fails with ErrStale unless one read shows that a Scaler from the cache has the count of this moment.
func (s *Scalers) checkCount(ctx context.Context, scaler *bounds.Scaler) error {
	if scaler.PerRole != nil {
		return ledger.ErrStale
	}
	cached := scaler.Groups[0].Holder
	stored, err := s.writer.lookups.In(cached.Namespace, lookup.Live).Workload(ctx, cached.Key())
	if stored == nil || stored.ResourceVersion != cached.ResourceVersion {
		return cmp.Or(err, ledger.ErrStale)
	}
	return nil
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
