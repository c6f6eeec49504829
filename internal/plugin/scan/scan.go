// Package scan says what is protected, and what the catalogue could protect. It has lint check the
// objects as if every entry were switched on, and sorts the groups by the roles that they then have.
package scan

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/plimsoll-io/plimsoll/internal/model/catalogue"
	"github.com/plimsoll-io/plimsoll/internal/model/workloads"
	"github.com/plimsoll-io/plimsoll/internal/plugin/lint"
	"github.com/plimsoll-io/plimsoll/internal/plugin/snapshot"
	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
)

// scanner is the work of one scan.
type scanner struct {
	Report
	linter   *lint.Linter
	snapshot *snapshot.Snapshot
	// entries gives the entry of each template that is assumed.
	entries map[*plimsoll.ScalingRoleTemplate]string
	// unreadKinds holds the kinds that the user may not list.
	unreadKinds sets.Set[schema.GroupKind]
	// scalable holds the custom kinds that have /scale.
	scalable sets.Set[schema.GroupKind]

	evaluation *lint.Evaluation
	groups     map[count]*Group
	// seen holds the objects that hold or run a group, and known those that do in a role which is no fallback.
	seen, known sets.Set[workloads.Key]
}

// count identifies a group, which different roles may know by different names.
type count struct {
	holder workloads.Key
	field  string
}

func newScanner(linter *lint.Linter, now time.Time) *scanner {
	return &scanner{
		Report: Report{
			Groups: []*Group{}, OutOfBounds: []lint.Problem{}, Problems: []lint.Problem{}, Unread: []lint.Problem{},
			Values: Values{Products: map[string]catalogue.Options{}}, Proposed: []string{}, StarterRoles: []*plimsoll.ScalingRole{},
		},
		linter: linter, snapshot: &snapshot.Snapshot{Now: now}, entries: map[*plimsoll.ScalingRoleTemplate]string{},
		unreadKinds: sets.New[schema.GroupKind](), groups: map[count]*Group{}, seen: sets.New[workloads.Key](), known: sets.New[workloads.Key](),
	}
}

// Files scans what a Linter has read.
func Files(ctx context.Context, linter *lint.Linter, entries []catalogue.Entry, now time.Time) (*Report, error) {
	s := newScanner(linter, now)
	if err := s.assume(entries, nil); err != nil {
		return nil, err
	}
	return s.finish(ctx, false)
}

// assume adds the catalogue's templates, but for the entries that the cluster has. Those go into the values as they are.
func (s *scanner) assume(entries []catalogue.Entry, installed map[string]*plimsoll.ScalingRoleTemplate) error {
	for _, entry := range entries {
		if slices.ContainsFunc(entry.Templates, func(t catalogue.Template) bool {
			return installed[t.Name] != nil && installed[t.Name].Labels[plimsoll.ProductLabel] == entry.Name
		}) {
			s.Values.Products[entry.Name] = entry.OptionsOf(installed, installed[catalogue.AnyStateful] != nil)
			continue
		}
		// Helm would refuse to replace a copy that somebody has applied.
		if slices.ContainsFunc(entry.Templates, func(t catalogue.Template) bool { return installed[t.Name] != nil || s.linter.HasTemplate(t.Name) }) {
			continue
		}
		// Values asks for Redirect wherever it makes a difference, so that a chart's autoscaler can stay as it is.
		for _, t := range entry.Objects(catalogue.Options{Enforcement: plimsoll.EnforcementEnforce, DirectAutoscalers: plimsoll.DirectAutoscalersRedirect}, true) {
			if err := s.linter.Assume(t); err != nil {
				return err
			}
			s.entries[t] = entry.Name
		}
		if entry.IsGeneral() {
			s.propose(entry.Name, false)
		}
	}
	return nil
}

// propose adds an entry to the values.
func (s *scanner) propose(entry string, redirect bool) {
	options, known := s.Values.Products[entry]
	if !known {
		s.Proposed = append(s.Proposed, entry)
		slices.Sort(s.Proposed)
	}
	if redirect {
		options.DirectAutoscalers = plimsoll.DirectAutoscalersRedirect
	}
	s.Values.Products[entry] = options
}

func (s *scanner) finish(ctx context.Context, live bool) (_ *Report, err error) {
	if s.evaluation, err = s.linter.Evaluate(ctx, lint.Cluster{Snapshot: s.snapshot, Live: live}); err != nil {
		return nil, err
	}
	s.Unchecked = s.evaluation.Report.Unchecked
	for _, p := range s.evaluation.Report.Problems {
		switch p.Reason {
		case plimsoll.ReasonBelowFloor, plimsoll.ReasonAboveHardLimit:
			s.OutOfBounds = append(s.OutOfBounds, p)
		case lint.ReasonUnreadable:
			s.Unread = append(s.Unread, p)
		case string(plimsoll.FindingScalerNotFound):
			// The role that provides the Scaler may be one that could not be read.
			if !s.unreadKinds.Has(roleKind.GroupKind()) {
				s.Problems = append(s.Problems, p)
			}
		default:
			s.Problems = append(s.Problems, p)
		}
	}
	for _, add := range []func(context.Context, *plimsoll.ScalingRole) error{s.addRole, s.addHeldUntilThen} {
		for _, role := range s.snapshot.Inventory.AllRoles() {
			if err := add(ctx, role); err != nil {
				return nil, err
			}
		}
	}
	s.addTheRest()
	s.Groups = slices.AppendSeq(s.Groups, maps.Values(s.groups))
	slices.SortFunc(s.Groups, func(a, b *Group) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Field, b.Field))
	})
	return &s.Report, nil
}
