package scan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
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
	autoscaling "github.com/plimsoll-io/plimsoll/pkg/apis/autoscaling/v1alpha1"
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
	s.scalable = scalableKinds(c)
	kinds := s.linter.Kinds().Union(s.scalable).Insert(workloads.StatefulSet.GroupKind(), workloads.Deployment.GroupKind())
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

// scalableKinds lists the custom kinds that have /scale.
func scalableKinds(c snapshot.Cluster) sets.Set[schema.GroupKind] {
	kinds := sets.New[schema.GroupKind]()
	// One API that is down hides no other.
	_, lists, err := c.Discovery.ServerGroupsAndResources()
	if err != nil {
		c.Skipped(fmt.Errorf("some kinds with /scale may be missing: %w", err))
	}
	for _, list := range lists {
		group := schema.FromAPIVersionAndKind(list.GroupVersion, "").Group
		for _, r := range list.APIResources {
			scales := slices.ContainsFunc(list.APIResources, func(sub metav1.APIResource) bool { return sub.Name == r.Name+"/scale" })
			if scales && r.Namespaced && strings.Contains(group, ".") && group != autoscaling.GroupVersion.Group {
				kinds.Insert(schema.GroupKind{Group: group, Kind: r.Kind})
			}
		}
	}
	return kinds
}

// loadPlimsoll reads the roles, and returns the templates by name. It gives neither if nothing enforces them.
func (s *scanner) loadPlimsoll(ctx context.Context, c snapshot.Cluster) (map[string]*plimsoll.ScalingRoleTemplate, error) {
	s.Plimsoll = NotInstalled
	// A list would not tell: RBAC refuses it before anybody looks whether the kind exists.
	if _, err := c.Object(ctx, roleKind, true); errors.As(err, new(discover.NotInstalledError)) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	unlisted := c.LoadRoles(ctx, s.snapshot)
	if s.wasUninstalled(ctx, c) {
		*s.snapshot = snapshot.Snapshot{Now: s.snapshot.Now}
		return nil, nil
	} else if err := s.allowing(c, roleKind.GroupKind(), unlisted); err != nil {
		return nil, err
	}
	s.Plimsoll, c.Namespace = Installed, ""
	templates, err := snapshot.List[plimsoll.ScalingRoleTemplate](ctx, c, plimsoll.GroupVersion.WithResource("scalingroletemplates"))
	byName := map[string]*plimsoll.ScalingRoleTemplate{}
	for _, t := range templates {
		byName[t.Name] = t
	}
	s.ValuesUnknown = err != nil
	return byName, s.allowing(c, templateKind.GroupKind(), err)
}

// wasUninstalled reports whether the CRDs and their objects are all that is left, as after helm uninstall.
func (s *scanner) wasUninstalled(ctx context.Context, c snapshot.Cluster) bool {
	policies := admissionregistrationv1.SchemeGroupVersion.WithResource("validatingadmissionpolicies")
	if _, err := c.Dynamic.Resource(policies).Get(ctx, "plimsoll-role-authors", metav1.GetOptions{}); !apierrors.IsForbidden(err) {
		return apierrors.IsNotFound(err)
	}
	// Anybody may see whether Scalers are served, and a role's status says whether they were.
	_, err := c.Object(ctx, autoscaling.GroupVersion.WithKind("Scaler"), true)
	return s.snapshot.SingleNode != nil && !s.snapshot.ScalersOff && errors.As(err, new(discover.NotInstalledError))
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
