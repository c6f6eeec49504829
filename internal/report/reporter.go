package report

import (
	"context"
	"sync"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/klog/v2"
	"k8s.io/utils/clock"
	"k8s.io/utils/lru"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/plimsoll-io/plimsoll/internal/model/text"
	autoscaling "github.com/plimsoll-io/plimsoll/pkg/apis/autoscaling/v1alpha1"
	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
	"github.com/plimsoll-io/plimsoll/pkg/constraints"
)

const (
	firstInterval = time.Minute
	maxInterval   = 30 * time.Minute
	// remembered bounds the memory. A refusal that has been forgotten is reported as new.
	remembered = 50_000
)

// Sink takes the Reporter's writes. Neither method blocks.
type Sink interface {
	Record(Event)
	Enqueue(write func(context.Context) error) bool
}

// Reporter is told of every answer.
type Reporter struct {
	sink   Sink
	client client.Client
	clock  clock.WithDelayedExecution

	mu     sync.Mutex
	series *lru.Cache // of seriesKey to *series
	marks  *lru.Cache // of a record's UID to *mark
	holds  *lru.Cache // of a subject to hold
	// unlisted holds the refusals that each role's status is yet to get. A role is in it while its write is under way.
	unlisted map[types.NamespacedName][]plimsoll.Refusal
}

// NewReporter returns a Reporter that writes the status of Scalers and roles with a client that reads live.
func NewReporter(sink Sink, client client.Client, clock clock.WithDelayedExecution) *Reporter {
	return &Reporter{
		sink: sink, client: client, clock: clock, series: lru.New(remembered), marks: lru.New(remembered), holds: lru.New(remembered),
		unlisted: map[types.NamespacedName][]plimsoll.Refusal{},
	}
}

// seriesKey is what makes a refusal a repeat. The message holds the counts and the reason.
type seriesKey struct {
	subject            corev1.ObjectReference
	requester, message string
}

type series struct {
	seriesKey
	latest      Answer
	traceID     string
	first, last time.Time
	// count is all its requests, and pending those that have not been reported.
	count, pending int32
	// Repeats wait until interval after the last report.
	reported time.Time
	interval time.Duration
}

func (s *series) refusal() autoscaling.Refusal {
	return autoscaling.Refusal{
		Requested: s.latest.Requested, Granted: s.latest.Granted, Reason: string(s.latest.Cause.Reason), Message: s.message,
		Requester: s.requester, Count: s.count, FirstTime: metav1.NewTime(s.first), LastTime: metav1.NewTime(s.last), TraceID: s.traceID,
	}
}

// Report counts an answer, adds it to the span in ctx and, if it is a refusal, reports it in
// the background.
func (r *Reporter) Report(ctx context.Context, answer Answer) {
	answer.Requester = text.Truncate(text.Line(answer.Requester), 512)
	if !answer.IsRefusal() {
		answer.Cause = constraints.Term{}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.isStepping(answer) {
		answer.Outcome = Stepping
	}
	Requests.WithLabelValues(string(answer.Outcome), string(answer.Cause.Reason)).Inc()
	describe(trace.SpanFromContext(ctx), answer)
	if answer.IsRefusal() {
		byRole.add(roleSeries{answer.Role, answer.Outcome, string(answer.Cause.Reason)})
		r.refused(answer, TraceID(ctx))
	} else if answer.Outcome == Granted && answer.Scaler != nil && r.showsLimited(answer.Scaler) {
		r.mark(answer.Scaler, nil)
	}
}

// Event records something that is no answer to a request.
func (r *Reporter) Event(event Event) { r.sink.Record(event) }

func describe(span trace.Span, answer Answer) {
	if !span.IsRecording() {
		return
	}
	span.SetAttributes(attribute.String("plimsoll.requester", answer.Requester), attribute.String("plimsoll.outcome", string(answer.Outcome)))
	if answer.Outcome == Rejected || answer.Outcome == Failed {
		return
	}
	span.SetAttributes(attribute.Int("plimsoll.requested", int(answer.Requested)),
		attribute.Int("plimsoll.granted", int(answer.Granted)), attribute.Int("plimsoll.floor", int(answer.Floor)))
	if answer.Limit != constraints.Unlimited {
		span.SetAttributes(attribute.Int("plimsoll.limit", int(answer.Limit)))
	}
	if answer.IsRefusal() {
		span.SetAttributes(attribute.String("plimsoll.reason", string(answer.Cause.Reason)),
			attribute.String("plimsoll.role", answer.Cause.Role), attribute.String("plimsoll.message", answer.Message()))
	}
}

func (r *Reporter) refused(answer Answer, traceID string) {
	now := r.clock.Now()
	key := seriesKey{answer.Subjects[0], answer.Requester, answer.Message()}
	if answer.Autoscaler && answer.Cause.Passing && (answer.Outcome == Stepping || answer.Outcome == Audited) {
		// The messages of a walk all differ, and would each be an Event of their own.
		key.message = string(answer.Cause.Reason)
	}
	known, _ := r.series.Get(key)
	s, _ := known.(*series)
	if s == nil || s.pending == 0 && now.Sub(s.last) > maxInterval {
		s = &series{seriesKey: key, first: now}
		r.series.Add(key, s)
	}
	answer.Terms, answer.Audited = nil, nil
	news := s.message != answer.Message()
	s.message = answer.Message()
	s.latest, s.traceID, s.last = answer, traceID, now
	s.count, s.pending = min(s.count, constraints.Unlimited-1)+1, s.pending+1

	due := s.reported.Add(s.interval)
	if s.pending == 1 && !now.Before(due) {
		r.flush(s)
		r.mark(answer.Scaler, s)
		return
	}
	if s.pending == 1 {
		r.clock.AfterFunc(due.Sub(now), func() { go r.flushLater(s) })
	}
	if answer.Scaler != nil && (news || r.showsLimited(answer.Scaler) != (answer.Outcome != Audited)) {
		r.mark(answer.Scaler, s)
	}
}

// flushLater reports repeats whose time has come.
func (r *Reporter) flushLater(s *series) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.flush(s)
	r.recount(s)
}

func (r *Reporter) flush(s *series) {
	answer, reason := s.latest, "ScaleRefused"
	if answer.Outcome == Audited {
		reason = "ScaleWouldBeRefused"
	}
	klog.InfoS(reason, "kind", s.subject.Kind, "object", klog.KRef(s.subject.Namespace, s.subject.Name),
		"requester", s.requester, "requested", answer.Requested, "granted", answer.Granted, "reason", answer.Cause.Reason,
		"count", s.count, "traceID", s.traceID, "message", s.message)
	r.sink.Record(Event{
		Subjects: answer.Subjects, Warning: true, Action: "Scale", Reason: reason, Message: s.message,
		Requester: s.requester, TraceID: s.traceID, Repeats: s.pending,
	})
	r.list(s)
	s.pending, s.reported, s.interval = 0, r.clock.Now(), min(max(2*s.interval, firstInterval), maxInterval)
}
