package scale

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"go.opentelemetry.io/otel/attribute"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apiserver/pkg/warning"

	"github.com/plimsoll-io/plimsoll/internal/cluster/lookup"
	"github.com/plimsoll-io/plimsoll/internal/model/bounds"
	"github.com/plimsoll-io/plimsoll/internal/model/ledger"
	"github.com/plimsoll-io/plimsoll/internal/model/planner"
	"github.com/plimsoll-io/plimsoll/internal/model/records"
	"github.com/plimsoll-io/plimsoll/internal/report"
	"github.com/plimsoll-io/plimsoll/pkg/constraints"
)

const (
	// requestTimeout bounds a request. The HPA controller has five workers and sets no deadline.
	requestTimeout = 10 * time.Second
	// maxWaiting is how many requests may wait for one role in a replica. Each holds a seat in
	// kube-apiserver meanwhile, and a review uses up the time that its 429 needs to get back.
	maxWaiting = 32
	// directWait is how long a request waits for a direct write in flight that could change its
	// answer. One that takes longer has most likely been denied.
	directWait = 500 * time.Millisecond
)

// Request is a write to a Scaler's /scale.
type Request struct {
	Namespace, Name string
	// Change gives the Scale that the caller wants. It may be called several times.
	Change func(ctx context.Context, current *autoscalingv1.Scale) (*autoscalingv1.Scale, error)
	// Patch is set if the result of Change depends on the current Scale.
	Patch  bool
	DryRun bool
}

// update is a Request on its way.
type update struct {
	*Scalers
	Request
	answer report.Answer
	start  time.Time
	// begun is set once a first group has been written. The caller's preconditions have
	// been met then, and the request is seen through.
	begun bool
	// taken says how far each group has been taken. Step rules hold for the request as a whole.
	taken map[string]int32
}

// Update clamps a request, passes it on, and reports the answer.
func (s *Scalers) Update(ctx context.Context, req Request) (*autoscalingv1.Scale, error) {
	ctx, span := report.StartTrace(ctx, "plimsoll.scale",
		attribute.String("k8s.namespace.name", req.Namespace), attribute.String("plimsoll.scaler", req.Name))
	u := &update{Scalers: s, Request: req, start: time.Now(), answer: report.Answer{Requester: requester(ctx)}, taken: map[string]int32{}}
	u.answer.Autoscaler = s.autoscalerUsers.Has(u.answer.Requester)
	scale, err := u.run(ctx)
	switch {
	case err == nil:
		if u.answer.IsRefusal() {
			warning.AddWarning(ctx, "", u.answer.Message())
		}
	case u.begun:
		u.answer.Outcome = report.Failed
		err = apierrors.NewInternalError(fmt.Errorf("only some groups of Scaler %q were changed, each within its bounds: %w", req.Name, err))
	case u.answer.Outcome == report.Denied:
		warning.AddWarning(ctx, "", u.answer.Message())
		err = publicError(req.Name, err)
	default:
		err, u.answer.Outcome = publicError(req.Name, err), report.Failed
		var status apierrors.APIStatus
		if errors.As(err, &status) && status.Status().Code < http.StatusInternalServerError {
			u.answer.Outcome = report.Rejected
		}
	}
	if req.DryRun {
		u.answer.Outcome = report.DryRun
	}
	s.writer.reporter.Report(ctx, u.answer)
	report.RequestDuration.Observe(time.Since(u.start).Seconds())
	report.EndSpan(span, err)
	return scale, err
}

func (u *update) run(ctx context.Context) (*autoscalingv1.Scale, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	level := lookup.Live
	if record, roles := u.writer.lookups.Hint(u.Namespace, u.Name); record != nil && len(record.Roles) > 0 {
		done, err := u.turns.wait(ctx, types.NamespacedName{Namespace: u.Namespace, Name: record.Roles[0]}, maxWaiting)
		if err != nil {
			return nil, answerError{apierrors.NewTooManyRequests(fmt.Sprintf("role %s is busy: %v", record.Roles[0], err), 1)}
		}
		defer done()
		switch {
		case u.answer.Autoscaler && !u.Patch:
			level = lookup.Cached
		// No write vouches for the cache in a dry run, nor for all of a PerRole Scaler's sum.
		case !u.DryRun && !record.PerRole:
			level = firstLevel(roles)
		}
	}
	for attempt := 0; ; attempt, level = attempt+1, lookup.Live {
		scale, err := u.try(ctx, level)
		if !errors.Is(err, ledger.ErrStale) {
			return scale, err
		}
		if level == lookup.Live {
			if err := u.writer.pause(ctx, attempt); err != nil {
				return nil, err
			}
		}
	}
}

// try is one attempt. It fails with ErrStale if it is worth another, on a live view.
func (u *update) try(ctx context.Context, level lookup.Level) (*autoscalingv1.Scale, error) {
	u.answer.Outcome = ""
	f, err := u.find(ctx, u.Namespace, u.Name, level)
	if err != nil {
		return nil, err
	} else if !f.Coherent() {
		return nil, ledger.ErrStale
	}
	record, scaler, level := f.record, f.Scaler, f.lookup.Level()
	current := scaleOf(record, scaler)
	requested := u.answer.Requested
	if !u.begun {
		if requested, err = u.requested(ctx, current, level); err != nil {
			return nil, err
		}
	}
	ask := bounds.Ask{Replicas: requested, User: u.answer.Requester, Autoscaler: u.answer.Autoscaler, Moved: u.taken}
	plan, err := scaler.Answer(ctx, ask)
	if err != nil {
		return nil, err
	}
	if err := u.awaitReservations(ctx, scaler, ask, plan); err != nil {
		return nil, err
	}
	denied := bounds.Denies(plan.Decision)
	if denied {
		plan.Steps = nil
	}
	if err := u.checkView(ctx, scaler, current, plan, level); err != nil {
		return nil, err
	}
	if !u.begun {
		u.answer.Current = current.Spec.Replicas
	}
	u.describe(record, plan.Decision, denied)
	if denied {
		forbidden := apierrors.NewForbidden(scalers, u.Name, errors.New(plan.Message()))
		forbidden.ErrStatus.Details = bounds.Refusal(*forbidden.ErrStatus.Details, plan.Decision)
		return nil, answerError{forbidden}
	}
	if err := u.carryOut(ctx, scaler, plan); err != nil {
		return nil, err
	}
	return scaleOf(record, scaler), nil
}

func (u *update) requested(ctx context.Context, current *autoscalingv1.Scale, level lookup.Level) (int32, error) {
	wanted, err := u.Change(ctx, current.DeepCopy())
	switch {
	case level == lookup.Cached && (apierrors.IsConflict(err) || err == nil && wanted.ResourceVersion != current.ResourceVersion),
		level == lookup.RulesLive && (err != nil || wanted.ResourceVersion != "" && wanted.ResourceVersion != current.ResourceVersion):
		return 0, ledger.ErrStale
	case err != nil:
		return 0, answerError{err}
	case wanted.ResourceVersion != "" && wanted.ResourceVersion != current.ResourceVersion:
		return 0, answerError{apierrors.NewConflict(scalers, u.Name,
			errors.New("the object has been modified; please apply your changes to the latest version and try again"))}
	}
	return wanted.Spec.Replicas, nil
}

// checkView fails with ErrStale unless a reading is good enough for a plan. A write is checked by
// kube-apiserver, but nothing checks the lack of one: the cache may only repeat a refusal that has
// been checked for this very version.
func (u *update) checkView(ctx context.Context, scaler *bounds.Scaler, current *autoscalingv1.Scale, plan planner.Plan, level lookup.Level) error {
	type refusal struct {
		scaler             types.UID
		version            string
		requested, granted int32
	}
	key, writes := refusal{current.UID, current.ResourceVersion, plan.Requested, plan.Granted}, len(plan.Steps) > 0
	_, repeat := u.checked.Get(key)
	switch {
	case level == lookup.Live:
	case level == lookup.RulesLive && (!writes || plan.Refused()):
		return ledger.ErrStale
	case !writes && repeat && plan.Refused():
	// A stop does not touch a group at 0, so its version cannot tell of one.
	case current.Spec.Replicas == 0:
		return ledger.ErrStale
	case writes:
	// The group's own version vouches for nothing that siblings or time have a part in.
	case plan.Cause.Shared || plan.Cause.Why != "":
		return ledger.ErrStale
	default:
		if err := u.checkCount(ctx, scaler); err != nil {
			return err
		}
	}
	if !writes {
		u.checked.Add(key, nil)
	}
	return nil
}

// awaitReservations holds a request back while writes in flight could change its answer, so
// that a request that will fit is not turned away. The answer for several groups is their sum,
// which any write in flight could make untrue.
func (u *update) awaitReservations(ctx context.Context, scaler *bounds.Scaler, ask bounds.Ask, plan planner.Plan) error {
	if !scaler.AnyInFlight() || len(scaler.Groups) == 1 && (!plan.Refused() || scaler.Plan(scaler.State(), ask).Granted == plan.Granted) {
		return nil
	}
	if scaler.Live && !u.DryRun {
		if ours, err := u.writer.ReleaseAbandoned(ctx, scaler.View); err != nil || ours > 0 {
			return cmp.Or(err, ledger.ErrStale)
		}
	}
	if !scaler.Live || time.Since(u.start) < directWait {
		return ledger.ErrStale
	}
	return nil
}

func (u *update) describe(record *records.ScalerRecord, d constraints.Decision, denied bool) {
	a := &u.answer
	a.Scaler, a.Decision, a.Outcome = record, d, report.Granted
	switch {
	case denied:
		a.Outcome = report.Denied
	case d.Refused():
		a.Outcome = report.Clamped
	case d.Audited != nil:
		a.Decision, a.Outcome = *d.Audited, report.Audited
	default:
		return
	}
	// The cluster's cap is no role's doing, and is kept by the first.
	a.Role = types.NamespacedName{Namespace: u.Namespace, Name: a.Cause.Role}
	if a.Role.Name == "" && len(record.Roles) > 0 {
		a.Role.Name = record.Roles[0]
	}
	if !record.PerRole {
		a.Group = u.Name
	}
	a.Subjects = append([]corev1.ObjectReference{record.ScalerReference()}, u.autoscalersOf(u.Namespace, u.Name)...)
}

func (u *update) carryOut(ctx context.Context, scaler *bounds.Scaler, plan planner.Plan) error {
	for _, step := range plan.Steps {
		for _, role := range scaler.RolesOf(step.Group) {
			if err := u.writer.contests.BackOff(role.Ledger, role.Group(step.Group), role.Stop); err != nil {
				return err
			}
		}
	}
	for _, step := range plan.Steps {
		g := scaler.Group(step.Group)
		if err := u.writer.Take(ctx, scaler.View, step, u.DryRun); err != nil {
			return err
		} else if u.DryRun {
			continue
		}
		u.begun, u.taken[g.Name] = true, u.taken[g.Name]+step.Replicas-g.Replicas
		if slices.Contains(plan.ConfirmedGroups, g.Name) {
			u.writer.reportConfirmed(ctx, scaler.RolesOf(g.Name)[0], g, step.Replicas, u.answer.Requester)
		}
	}
	for i, g := range scaler.Groups {
		scaler.Groups[i] = scaler.Group(g.Name)
	}
	return nil
}
