package scale

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/plimsoll-io/plimsoll/internal/cluster/lookup"
	"github.com/plimsoll-io/plimsoll/internal/model/bounds"
	"github.com/plimsoll-io/plimsoll/internal/model/helm"
	"github.com/plimsoll-io/plimsoll/internal/model/ledger"
	"github.com/plimsoll-io/plimsoll/internal/model/workloads"
	"github.com/plimsoll-io/plimsoll/internal/report"
	"github.com/plimsoll-io/plimsoll/pkg/constraints"
)

// Releases judges Helm's records for the guard.
type Releases struct {
	writer     *Writer
	authorizer Authorizer
}

// NewReleases returns Releases.
func NewReleases(writer *Writer, authorizer Authorizer) *Releases {
	return &Releases{writer, authorizer}
}

// Judgement is the answer to a record. It passes if there are no refusals.
type Judgement struct{ Refusals, Warnings []string }

// ruling is the judgement of one part.
type ruling struct {
	// shown has the verdicts to tell of. refused is set if Helm would be refused however it is run.
	shown    *bounds.Whole
	refused  bool
	warnings []string
	grants   []bounds.Grant
}

// Admit judges the record of an upgrade or a rollback, and stores the passes for its writes if it passes.
func (s *Releases) Admit(ctx context.Context, g Gathered) (j Judgement, err error) {
	r, parts := g.Release, g.parts
	if len(parts) == 0 {
		return j, nil
	}
	ctx, span := report.StartTrace(ctx, "plimsoll.release")
	defer func() { report.EndSpan(span, err) }()
	var rulings []ruling
	for attempt := 0; ; attempt++ {
		if rulings, err = s.try(ctx, r, parts); !errors.Is(err, ledger.ErrStale) {
			break
		} else if err = s.writer.pause(ctx, attempt); err != nil {
			break
		}
	}
	if err != nil {
		return j, err
	}
	refused := slices.ContainsFunc(rulings, func(r ruling) bool { return r.refused })
	for _, ruling := range rulings {
		j.Warnings = append(j.Warnings, ruling.warnings...)
		s.report(ctx, r, ruling, refused, &j)
	}
	return j, nil
}

// try stores no pass unless every part passes.
func (s *Releases) try(ctx context.Context, r Release, parts []*part) (rulings []ruling, err error) {
	var grants []bounds.Grant
	for _, p := range parts {
		ruling, err := s.judge(ctx, r, p)
		if err != nil {
			return nil, err
		}
		rulings, grants = append(rulings, ruling), append(grants, ruling.grants...)
	}
	if r.DryRun || slices.ContainsFunc(rulings, func(r ruling) bool { return r.refused }) {
		return rulings, nil
	}
	err = s.writer.grant(ctx, grants)
	for i := 0; err == nil && i < len(parts); i++ {
		err = s.storeDrivers(ctx, r, parts[i])
	}
	return rulings, err
}

// foresee reads a part's objects, and gives Helm's writes without flags and with them. It leaves out those that concern no role.
func (s *Releases) foresee(ctx context.Context, r Release, p *part) (plain, forced []bounds.Write, err error) {
	l := s.writer.lookups.In(p.namespace, lookup.Cached)
	objects, errs, reads := make([]helm.Object, len(p.objects)), make([]error, len(p.objects)), make([]func(), len(p.objects))
	for i, o := range p.objects {
		objects[i] = helm.Object{Kind: o.kind, Rendered: o.rendered}
		reads[i] = func() { objects[i].Stored, errs[i] = l.Object(ctx, o.kind, o.name) }
	}
	l.Together(reads)
	resolver, err := l.Resolver(ctx)
	if err = cmp.Or(err, cmp.Or(errs...)); err != nil {
		return nil, nil, err
	}
	for i, object := range objects {
		if object.Stored == nil && object.Rendered == nil {
			continue
		} else if object.Groups, err = groupsIn(ctx, resolver, r, object); err != nil {
			return nil, nil, err
		}
		one, other, err := r.Foresee(object)
		if err != nil {
			return nil, nil, UnreadableError{err}
		}
		add := func(writes []bounds.Write, w bounds.Write) []bounds.Write {
			if w.User, w.Generated = r.Writer.Username, p.objects[i].generated; w.Object() == nil || !w.Concerns(slices.Concat(p.objects[i].roles, p.rendered)) {
				return writes
			}
			return append(writes, w)
		}
		plain, forced = add(plain, one), add(forced, other)
	}
	return plain, forced, nil
}

// groupsIn lists the groups of a stored object, with what their roles remember of the release.
func groupsIn(ctx context.Context, resolver *bounds.Resolver, r Release, object helm.Object) (groups []helm.Group, err error) {
	if object.Stored == nil {
		return nil, nil
	}
	stored, err := helm.Parse(object.Kind, object.Stored)
	if err != nil {
		return nil, err
	}
	view, err := resolver.ViewOf(ctx, stored)
	if err != nil {
		return nil, err
	}
	for _, cached := range view.GroupsIn(stored) {
		g := helm.Group{Group: cached.In(stored)}
		for _, role := range view.RolesOf(cached.Name) {
			g.Earlier = append(g.Earlier, role.Ledger.Stored().RenderedBefore(r.ID(), r.Revision, r.IsRollback())...)
		}
		if g.Group != nil {
			groups = append(groups, g)
		}
	}
	return groups, nil
}

func (s *Releases) judge(ctx context.Context, r Release, p *part) (result ruling, err error) {
	plain, forced, err := s.foresee(ctx, r, p)
	if len(forced)+len(plain) == 0 || err != nil {
		return result, err
	}
	// A Lookup remembers each role's groups, so the roles as they are stored and as they are rendered have one each.
	propose := func(rendered bool, writes []bounds.Write) (*bounds.Whole, *bounds.Resolver, error) {
		resolver, err := s.writer.lookups.In(p.namespace, lookup.Live).Resolver(ctx)
		if err != nil {
			return nil, nil, err
		}
		roles := p.rendered
		if !rendered {
			roles = nil
		}
		whole, err := resolver.ForRelease(r.ID(), roles, p.drivers).ProposeWhole(ctx, writes)
		return whole, resolver, err
	}
	whole, resolver, err := propose(true, plain)
	if err != nil {
		return result, err
	}
	now, later, err := judgeWithHook(ctx, whole, r.HookFirst())
	if err != nil {
		return result, err
	}
	result.shown, result.refused = whole, later == bounds.Deny && !restsOnDefaults(whole)
	if doubt := "It is not known whether Helm will be refused halfway, because "; later == bounds.Deny && !result.refused {
		result.shown, result.warnings = nil, []string{doubt + "a bound cannot be worked out from the manifest alone."}
	} else if now == bounds.Deny && !result.refused {
		result.warnings = []string{doubt + "a rule holds a count back now, and a hook that runs first may satisfy it."}
	}
	if !sameCounts(plain, forced) {
		if result, err = judgeForced(ctx, result, later, r.HookFirst(), func() (*bounds.Whole, error) { w, _, err := propose(true, forced); return w, err }); err != nil {
			return result, err
		}
	}
	if later == bounds.Deny {
		return result, nil
	}
	stored := whole
	if len(p.rendered) > 0 {
		if stored, _, err = propose(false, plain); err != nil {
			return result, err
		}
	}
	result.grants = stored.Grants(ledger.Pass{Release: r.ID(), Record: r.Secret, User: r.Writer.Username, Until: resolver.Until(ledger.UpgradeLasts)}, whole)
	return result, nil
}

// judgeWithHook gives the action as things are now, and after a hook has satisfied the rules that read the moment. The Whole keeps the second's verdicts.
func judgeWithHook(ctx context.Context, whole *bounds.Whole, hook bool) (now, later bounds.Action, err error) {
	if now, err = whole.Judge(ctx, false); err != nil || !hook || now == bounds.Pass {
		return now, now, err
	}
	later, err = whole.Judge(ctx, true)
	return now, later, err
}

// judgeForced turns a ruling into a Warning unless the other way that Helm may be run has the same outcome.
func judgeForced(ctx context.Context, result ruling, plain bounds.Action, hook bool, propose func() (*bounds.Whole, error)) (ruling, error) {
	whole, err := propose()
	if err != nil {
		return result, err
	}
	now, later, err := judgeWithHook(ctx, whole, hook)
	if err != nil || result.refused && later == bounds.Deny {
		return result, err
	}
	// No pass covers the writes that a flag adds, so with several their order may matter.
	if plain != bounds.Deny && now != bounds.Deny && len(whole.Proposals) < 2 {
		return result, nil
	}
	warning := "It is not known whether Helm will be refused halfway. What it does to a count turns on --force-conflicts or --force-replace, or on a revision that Plimsoll has not seen."
	for _, w := range []*bounds.Whole{result.shown, whole} {
		for i := 0; w != nil && i < len(w.Verdicts); i++ {
			if w.Verdicts[i].Action == bounds.Deny {
				warning += " " + describe(w.Proposals[i], w.Verdicts[i].Message())
			}
		}
	}
	if result.warnings = append(result.warnings, warning); result.refused {
		result.shown, result.refused = nil, false
	}
	return result, nil
}

// restsOnDefaults reports whether each denial is for a bound that is known of the stored objects. A manifest lacks the defaults that kube-apiserver fills in.
func restsOnDefaults(whole *bounds.Whole) bool {
	for i, v := range whole.Verdicts {
		if role := whole.Proposals[i].Role(v.Cause.Role); v.Action == bounds.Deny && (v.Cause.Reason != constraints.ReasonBoundsUnknown || role == nil || len(role.Problems) > 0) {
			return false
		}
	}
	return true
}

func sameCounts(plain, forced []bounds.Write) bool {
	return slices.EqualFunc(plain, forced, func(a, b bounds.Write) bool {
		return a.Object().Key() == b.Object().Key() && (a.After == nil) == (b.After == nil) &&
			(a.After == nil || a.After.Replicas == b.After.Replicas && (a.After.Kind.NewTyped() != nil || a.After.SameBesideCounts(b.After, nil)))
	})
}

func describe(p *bounds.Proposal, message string) string {
	return fmt.Sprintf("%s %s/%s: %s", p.Object().Kind.Kind, p.Object().Namespace, p.Object().Name, message)
}

// report adds a ruling's verdicts to the judgement, and reports them. If the release is refused, only the denials are news.
func (s *Releases) report(ctx context.Context, r Release, ruling ruling, refused bool, j *Judgement) {
	for i := 0; ruling.shown != nil && i < len(ruling.shown.Proposals); i++ {
		p, v := ruling.shown.Proposals[i], ruling.shown.Verdicts[i]
		switch {
		case v.Action == bounds.Deny:
			j.Refusals = append(j.Refusals, describe(p, v.Message()))
		case refused || v.Action == bounds.Pass:
			continue
		case v.Action == bounds.Clamp:
			// That is reported when it happens.
			j.Warnings = append(j.Warnings, describe(p, v.Message()))
			continue
		default:
			j.Warnings = append(j.Warnings, describe(p, v.AuditMessage()))
		}
		role := cmp.Or(p.Role(v.Cause.Role), p.Stored.Roles[0]).Object
		answer := report.Answer{
			Decision: v.Decision, Outcome: outcomes[v.Action], Requester: r.Writer.Username, Current: v.Group.Replicas, Release: r.ID(),
			Role: client.ObjectKeyFromObject(role), Group: v.Group.Name, Subjects: []corev1.ObjectReference{p.Object().Reference(), workloads.RoleReference(role)},
		}
		if r.DryRun {
			answer.Outcome = report.DryRun
		}
		s.writer.reporter.Report(ctx, answer)
	}
}
