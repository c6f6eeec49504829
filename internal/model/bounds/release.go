package bounds

import (
	"context"
	"slices"

	"github.com/plimsoll-io/plimsoll/internal/model/inventory"
	"github.com/plimsoll-io/plimsoll/internal/model/ledger"
	"github.com/plimsoll-io/plimsoll/internal/model/workloads"
	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
)

// ForRelease returns a Resolver for judging a Helm release. It sees some roles and autoscalers as the release has
// rendered them, and no pass of an earlier revision, which this one ends.
func (r *Resolver) ForRelease(release string, rendered []*plimsoll.ScalingRole, drivers map[workloads.Key]*workloads.Driver) *Resolver {
	return r.on(releaseSource{r.Source, release, rendered, drivers})
}

type releaseSource struct {
	Source
	release  string
	rendered []*plimsoll.ScalingRole
	drivers  map[workloads.Key]*workloads.Driver
}

func (s releaseSource) Driver(ctx context.Context, g *workloads.Group, scalers ...string) (*workloads.Driver, error) {
	if driver, changes := s.drivers[g.RunBy]; changes {
		return driver, nil
	}
	return s.Source.Driver(ctx, g, scalers...)
}

func (s releaseSource) RolesSelecting(ctx context.Context, w *workloads.Workload) ([]*plimsoll.ScalingRole, error) {
	roles, err := s.Source.RolesSelecting(ctx, w)
	for _, role := range s.rendered {
		roles = slices.DeleteFunc(slices.Clone(roles), func(stored *plimsoll.ScalingRole) bool { return stored.Name == role.Name })
		if inventory.Select(role.Spec.Workloads).Matches(w) {
			roles = append(roles, role)
		}
	}
	return roles, err
}

func (s releaseSource) Ledger(ctx context.Context, namespace, role string) (*ledger.Ledger, error) {
	stored, err := s.Source.Ledger(ctx, namespace, role)
	if stored != nil && len(stored.Passes) > 0 {
		stored = stored.DeepCopy()
		stored.EndPasses(func(p ledger.Pass) bool { return p.Release == s.release })
	}
	return stored, err
}
