package scale

// This file finds the autoscalers that a Helm release adds and removes, for the roles that read them.

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/plimsoll-io/plimsoll/internal/cluster/lookup"
	"github.com/plimsoll-io/plimsoll/internal/model/expression"
	"github.com/plimsoll-io/plimsoll/internal/model/findings"
	"github.com/plimsoll-io/plimsoll/internal/model/ledger"
	"github.com/plimsoll-io/plimsoll/internal/model/workloads"
	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
)

var autoscalerKinds = []schema.GroupKind{findings.HPAKind.GroupKind(), findings.ScaledObjectKind.GroupKind()}

// autoscalersIn reads those of a manifest. One that cannot be read will not be stored either.
func autoscalersIn(rendered []*unstructured.Unstructured) *findings.Index {
	var index findings.Index
	for _, object := range rendered {
		if slices.Contains(autoscalerKinds, object.GroupVersionKind().GroupKind()) {
			// Every version of an HPA has its target and its range in the same fields.
			if a, err := findings.FromObject(object); err == nil {
				index.Replace(nil, a)
			}
		}
	}
	return &index
}

func readsAutoscaler(role *plimsoll.ScalingRole) bool { return expression.ReadsAutoscaler(&role.Spec) }

// noteDrivers finds the objects of a part whose autoscaler the release changes.
func (s *Releases) noteDrivers(r Release, p *part, rendered *findings.Index) {
	stored := &s.writer.lookups.Autoscalers
	p.drivers = map[workloads.Key]*workloads.Driver{}
	for _, o := range p.objects {
		if o.form == nil || !slices.ContainsFunc(o.roles, readsAutoscaler) {
			continue
		}
		var after findings.Index
		name := types.NamespacedName{Namespace: p.namespace, Name: o.name}
		others := slices.DeleteFunc(stored.Naming(name), func(a *findings.Autoscaler) bool { return a.Release == r.ID() })
		for _, a := range slices.Concat(others, rendered.Naming(name)) {
			after.Replace(a, a)
		}
		if g := workloads.Whole(o.form); !ptr.Equal(after.Driver(g, g.Name), stored.Driver(g, g.Name)) {
			p.drivers[g.RunBy] = after.Driver(g, g.Name)
		}
	}
}

// storeDrivers tells the roles of those objects, so that the release's writes are judged as its record was.
func (s *Releases) storeDrivers(ctx context.Context, r Release, p *part) error {
	if len(p.drivers) == 0 {
		return nil
	}
	resolver, err := s.writer.lookups.In(p.namespace, lookup.Live).Resolver(ctx)
	if err != nil {
		return err
	}
	for _, o := range p.objects {
		driver, changes := p.drivers[workloads.Key{Kind: o.kind.GroupKind(), Namespace: p.namespace, Name: o.name}]
		for _, object := range o.roles {
			if !changes || o.cached == nil || !readsAutoscaler(object) {
				continue
			}
			role, err := resolver.Role(ctx, object)
			if err != nil {
				return err
			}
			next := role.Ledger.Stored().Next()
			next.NoteDriven(ledger.Driven{Group: o.name, Driver: driver, Record: r.Secret, User: r.Writer.Username, Until: resolver.Until(ledger.UpgradeLasts)})
			if err := s.writer.Save(ctx, role, next); err != nil {
				return err
			}
		}
	}
	return nil
}
