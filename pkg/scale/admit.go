package scale

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"go.opentelemetry.io/otel/attribute"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/plimsoll-io/plimsoll/internal/cluster/lookup"
	"github.com/plimsoll-io/plimsoll/internal/model/bounds"
	"github.com/plimsoll-io/plimsoll/internal/model/ledger"
	"github.com/plimsoll-io/plimsoll/internal/model/workloads"
	"github.com/plimsoll-io/plimsoll/internal/report"
	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
)

const attemptsPerTurn = 3

// Stage says where in admission a write is.
type Stage int

const (
	// Clamping is in mutating admission. A write that is not refused there is only reserved, since it will come again.
	Clamping Stage = iota
	// Final is in validating admission, where what would be clamped is denied.
	Final
	// Unoffered is Final for a write that kube-apiserver has not sent to be clamped, because its role or its group is new.
	// One that would be clamped fails with an error, since it may well be when it is sent again.
	Unoffered
)

// Direct is a write that somebody else makes, as the guard sees it.
type Direct struct {
	bounds.Write
	DryRun bool
	Stage  Stage
	// Nameless is set if the object's name is made up. One with generateName gets its own only after mutating admission.
	Nameless bool
	// Roles are the roles that the write is thought to concern. There is at least one.
	Roles []*plimsoll.ScalingRole
}

// Admitter judges direct writes for the guard.
type Admitter struct {
	writer *Writer
	turns  turns
	queue  queue
}

// NewAdmitter returns an Admitter.
func NewAdmitter(writer *Writer) *Admitter { return &Admitter{writer: writer} }

// Admit judges a direct write, reserves its room if it is to pass, and reports the answer. The
// warnings are besides the verdict's own message.
func (s *Admitter) Admit(ctx context.Context, d Direct) (verdict bounds.Verdict, warnings []string, err error) {
	object := d.Object()
	ctx, span := report.StartTrace(ctx, "plimsoll.scale", attribute.String("k8s.namespace.name", object.Namespace),
		attribute.String("plimsoll.workload.kind", object.Kind.Kind), attribute.String("plimsoll.workload.name", object.Name))
	defer func() { report.EndSpan(span, err) }()
	d.Final = d.Stage == Final
	a := admission{Admitter: s, Direct: d, start: time.Now()}
	for attempt := 0; ; attempt++ {
		if err = a.takeTurn(ctx, attempt == 0); !errors.Is(err, ledger.ErrStale) {
			break
		} else if err = s.writer.pause(ctx, attempt); err != nil {
			break
		}
	}
	if err != nil {
		return verdict, nil, err
	}
	return a.verdict, a.report(ctx), nil
}

// admission is a Direct on its way.
type admission struct {
	*Admitter
	Direct
	start    time.Time
	proposal *bounds.Proposal
	verdict  bounds.Verdict
}

// takeTurn waits for the role's turn, and makes a few attempts in it. Going to the back of the line
// after each would, in a burst, let every write run out of time between its first and its second.
func (a *admission) takeTurn(ctx context.Context, first bool) error {
	// A turn that begins just before the deadline would only be cut short, and hold up the next.
	waiting := ctx
	if deadline, ok := ctx.Deadline(); ok {
		var cancel context.CancelFunc
		waiting, cancel = context.WithTimeout(ctx, time.Until(deadline)*2/3)
		defer cancel()
	}
	role := types.NamespacedName{Namespace: a.Object().Namespace, Name: a.Roles[0].Name}
	own, leave := a.queue.join(role, *a)
	defer leave()
	done, err := a.turns.wait(waiting, role, maxWaiting)
	if err != nil {
		return fmt.Errorf("role %s is busy: %w", a.Roles[0].Name, err)
	}
	defer done()
	if first && !own.judged {
		a.judgeTogether(ctx, own, a.queue.waiting(role))
	}
	if own.judged {
		*a = own.admission
		return nil
	}
	own.alone = true
	level := lookup.Live
	if first && a.Before != nil && a.After != nil && !a.DryRun {
		level = firstLevel(a.Roles)
	}
	for range attemptsPerTurn {
		err = a.tryAlone(ctx, level)
		// A change in flight may need a turn of its own to end.
		if !errors.Is(err, ledger.ErrStale) || level == lookup.Live && a.verdict.Cause.InFlight {
			break
		}
		level = lookup.Live
	}
	return err
}

func (a *admission) tryAlone(ctx context.Context, level lookup.Level) error {
	l := a.writer.lookups.In(a.Object().Namespace, level)
	resolver, err := l.Resolver(ctx)
	if err != nil {
		return err
	}
	l.Prefetch(ctx, a.roleNames())
	return a.try(ctx, resolver, a.writer)
}

func (a *admission) roleNames() (names []string) {
	for _, role := range a.Roles {
		names = append(names, role.Name)
	}
	return names
}

// try is one attempt. It fails with ErrStale if it is worth another, on a live view.
func (a *admission) try(ctx context.Context, resolver *bounds.Resolver, writer *Writer) (err error) {
	if a.proposal, err = resolver.Propose(ctx, a.Write); err != nil {
		return err
	} else if a.verdict, err = a.proposal.Judge(ctx); err != nil {
		return err
	}
	switch p := a.proposal; {
	// A refusal must not rest on the cache.
	case !resolver.Live && (p.Outdated || a.verdict.Action != bounds.Pass || len(p.Changes) == 0):
		return ledger.ErrStale
	// kube-apiserver will find the same, and ask again about the new version.
	case p.Outdated:
		return nil
	case !p.Stored.Coherent(), a.verdict.Action > bounds.Warn && a.verdict.Cause.InFlight && time.Since(a.start) < directWait:
		return ledger.ErrStale
	case a.Stage == Unoffered && a.verdict.Action == bounds.Clamp:
		return fmt.Errorf("its count is to be clamped to %d, and kube-apiserver does not send it to be clamped yet", a.verdict.Granted)
	case a.DryRun || a.verdict.Action == bounds.Deny || a.Nameless:
		return nil
	}
	view := a.proposal.Stored
	for _, role := range view.Roles {
		if _, err := writer.prepare(ctx, view, role, ledger.Write{Holder: a.Object().Name, Direct: true, Changes: a.changes(role)}); err != nil {
			return err
		}
	}
	return writer.grant(ctx, a.proposal.OperatorGrants())
}

// count is what a change comes to, once the verdict is applied.
func (a *admission) count(c bounds.Change) int32 {
	if a.verdict.Action == bounds.Clamp && !c.Leaves && c.Group.Same(a.verdict.Group) {
		return a.verdict.Granted
	}
	return c.Replicas
}

// changes lists what the write will do to a role's groups.
func (a *admission) changes(role *bounds.Role) (changes []ledger.Change) {
	for _, c := range a.proposal.Changes {
		replicas := a.count(c)
		if g := role.Group(c.Group.Name); slices.Contains(c.Roles, role.Name) && (g == nil || g.Replicas != replicas) {
			changes = append(changes, ledger.Change{
				Group: c.Group.Name, Replicas: replicas, Leaves: c.Leaves || c.Dropped, Confirmed: c.Confirmed, Dropped: c.Members, Orphans: a.Orphans,
				// A count of 0 or a confirmation may be from a backup, whose ledger is still to come.
				Fresh: c.New && replicas > 0 && c.Group.Confirmation() == nil,
			})
		}
	}
	return changes
}

var outcomes = map[bounds.Action]report.Outcome{bounds.Pass: report.Granted, bounds.Warn: report.Audited, bounds.Clamp: report.Clamped, bounds.Deny: report.Denied}

// report reports the verdict, and returns the warnings that go with it.
func (a *admission) report(ctx context.Context) (warnings []string) {
	p, object := a.proposal, a.Object()
	if a.verdict.Group == nil || a.Stage == Clamping && a.verdict.Action < bounds.Clamp {
		return nil
	}
	answer := report.Answer{Decision: a.verdict.Decision, Outcome: outcomes[a.verdict.Action], Requester: a.User}
	answer.Autoscaler, answer.Current, warnings = a.Autoscaler, a.verdict.Group.Replicas, p.Warnings
	role := cmp.Or(p.Role(answer.Cause.Role), &bounds.Role{Object: a.Roles[0]})
	answer.Role, answer.Group = client.ObjectKeyFromObject(role.Object), cmp.Or(a.verdict.Declared, a.verdict.Group).Name
	answer.Subjects = []corev1.ObjectReference{object.Reference(), workloads.RoleReference(role.Object)}
	if owner := object.Owner(); owner != nil {
		answer.Subjects = append(answer.Subjects,
			workloads.Reference(object.OwnerKind(), &metav1.ObjectMeta{Namespace: object.Namespace, Name: owner.Name, UID: owner.UID}))
	}
	for _, role := range p.Proposed.Roles {
		if p.Before == nil && len(role.Problems) > 0 && !answer.IsRefusal() {
			warnings = append(warnings, fmt.Sprintf("The bounds of role %s are unknown (%s).", role.Name, role.Problems[0]))
		}
	}
	if a.DryRun {
		answer.Outcome = report.DryRun
	}
	// A write that only moves a group into a role, or that removes one freely, asks for no count.
	if answer.IsRefusal() || a.DryRun || p.After != nil && answer.Requested != answer.Current {
		a.writer.reporter.Report(ctx, answer)
	}
	for _, c := range p.Changes {
		if c.Confirmed && !a.DryRun && !p.Outdated && a.verdict.Action < bounds.Clamp {
			a.writer.reportConfirmed(ctx, p.Stored.Role(c.Roles[0]), c.Group, a.count(c), a.User)
		}
	}
	return warnings
}
