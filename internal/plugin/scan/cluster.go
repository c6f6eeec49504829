package scan

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/plimsoll-io/plimsoll/internal/cluster/discover"
	"github.com/plimsoll-io/plimsoll/internal/model/catalogue"
	"github.com/plimsoll-io/plimsoll/internal/model/findings"
	"github.com/plimsoll-io/plimsoll/internal/model/text"
	"github.com/plimsoll-io/plimsoll/internal/model/workloads"
	"github.com/plimsoll-io/plimsoll/internal/plugin/lint"
	"github.com/plimsoll-io/plimsoll/internal/plugin/snapshot"
	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
)

var (
	roleKind     = plimsoll.GroupVersion.WithKind("ScalingRole")
	templateKind = plimsoll.GroupVersion.WithKind("ScalingRoleTemplate")
)

// Cluster scans a cluster. It lists each kind once, in pages, and goes on without those that the
// user may not list.
func Cluster(ctx context.Context, c snapshot.Cluster, entries []catalogue.Entry, now time.Time) (*Report, error) {
	s := newScanner(&lint.Linter{}, now)
	c.Skipped = func(err error) {
		// Most of the catalogue's operators are absent from any one cluster.
		if !errors.As(err, new(discover.NotInstalledError)) {
			s.Unread = append(s.Unread, lint.Problem{Reason: lint.ReasonUnreadable, Message: text.Line(err.Error())})
		}
	}
	installed, err := s.loadPlimsoll(ctx, c)
	if err != nil {
		return nil, err
	}
	if err := s.assume(entries, installed); err != nil {
		return nil, err
	}
	kinds := s.linter.Kinds().Insert(workloads.StatefulSet.GroupKind())
	for _, role := range s.snapshot.Inventory.AllRoles() {
		kinds.Insert(workloads.KindsOf(role.Spec.Workloads)...)
	}
	ordered := kinds.UnsortedList()
	slices.SortFunc(ordered, func(a, b schema.GroupKind) int { return cmp.Compare(a.String(), b.String()) })
	for _, kind := range ordered {
		if err := s.allowing(c, kind, c.LoadWorkloads(ctx, s.snapshot, []schema.GroupKind{kind})); err != nil {
			return nil, err
		}
	}
	if err := errors.Join(s.allowing(c, findings.HPAKind.GroupKind(), c.LoadHPAs(ctx, s.snapshot)), c.LoadScaledObjects(ctx, s.snapshot)); err != nil {
		return nil, err
	}
	s.snapshot.Find = s.owners(c)
	return s.finish(ctx, true)
}

// allowing notes the error of a list that the user may not make, and returns any other.
func (s *scanner) allowing(c snapshot.Cluster, kind schema.GroupKind, err error) error {
	if !apierrors.IsForbidden(err) {
		return err
	}
	c.Skipped(err)
	s.unreadKinds.Insert(kind)
	return nil
}

// loadPlimsoll reads the roles, and returns the names of the templates.
func (s *scanner) loadPlimsoll(ctx context.Context, c snapshot.Cluster) (sets.Set[string], error) {
	// A list would not tell: RBAC refuses it before anybody looks whether the kind exists.
	if _, err := c.Object(ctx, roleKind, true); errors.As(err, new(discover.NotInstalledError)) {
		s.Plimsoll = NotInstalled
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	s.Plimsoll = Installed
	if err := s.allowing(c, roleKind.GroupKind(), c.LoadRoles(ctx, s.snapshot)); err != nil {
		return nil, err
	}
	c.Namespace = ""
	templates, err := snapshot.List[plimsoll.ScalingRoleTemplate](ctx, c, plimsoll.GroupVersion.WithResource("scalingroletemplates"))
	names := sets.New[string]()
	for _, t := range templates {
		names.Insert(t.Name)
	}
	return names, s.allowing(c, templateKind.GroupKind(), err)
}

// owners takes an owner from the lists where it can, which spares a call for each installation.
func (s *scanner) owners(c snapshot.Cluster) func(context.Context, workloads.Ref) (*unstructured.Unstructured, error) {
	get := c.Objects()
	return func(ctx context.Context, ref workloads.Ref) (*unstructured.Unstructured, error) {
		if owner := s.snapshot.Inventory.Workload(ref.Key()); owner != nil && owner.Kind.GroupVersionKind == ref.Kind {
			object, err := owner.Object()
			return &unstructured.Unstructured{Object: object}, err
		}
		return get(ctx, ref)
	}
}
