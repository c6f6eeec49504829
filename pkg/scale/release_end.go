package scale

// This file follows what becomes of a Helm record once it is stored. Helm goes on whatever the answer.

import (
	"context"
	"errors"
	"slices"

	"github.com/plimsoll-io/plimsoll/internal/cluster/lookup"
	"github.com/plimsoll-io/plimsoll/internal/model/bounds"
	"github.com/plimsoll-io/plimsoll/internal/model/helm"
	"github.com/plimsoll-io/plimsoll/internal/model/ledger"
	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
)

// End ends the passes of a record that is no longer pending, and has each role remember what the record has rendered.
func (s *Releases) End(ctx context.Context, r Release) error {
	g, err := s.Gather(ctx, r)
	var amends []func()
	for _, p := range g.parts {
		rendered, err := s.rendered(ctx, p)
		if err != nil {
			return err
		}
		for role, counts := range rendered {
			amends = append(amends, func() {
				s.writer.Amend(ctx, role, func(l *ledger.Ledger) {
					l.EndPasses(func(p ledger.Pass) bool { return p.Record == r.Secret })
					l.EndDriven(func(d ledger.Driven) bool { return d.Record == r.Secret })
					if status := r.Info.Status; status == helm.StatusDeployed || status == helm.StatusFailed {
						l.NoteRevision(r.ID(), r.Revision, status == helm.StatusFailed, counts)
					}
				})
			})
		}
	}
	s.writer.lookups.Together(amends)
	return err
}

// rendered gives what a part's manifest has for each role of its objects.
func (s *Releases) rendered(ctx context.Context, p *part) (map[*bounds.Role][]ledger.Rendered, error) {
	resolver, err := s.writer.lookups.In(p.namespace, lookup.Cached).Resolver(ctx)
	if err != nil {
		return nil, err
	}
	rendered := map[*bounds.Role][]ledger.Rendered{}
	for _, o := range p.objects {
		for _, object := range o.roles {
			role, err := resolver.Role(ctx, object)
			if err != nil {
				return nil, err
			}
			counts := rendered[role]
			for _, g := range role.Members {
				if o.rendered != nil && g.Holder.Key() == o.form.Key() && helm.CountIn(g, o.rendered) != nil {
					counts = append(counts, *helm.CountIn(g, o.rendered))
				}
			}
			rendered[role] = counts
		}
	}
	return rendered, nil
}

// Uninstall lets the record's writer delete the release's groups.
func (s *Releases) Uninstall(ctx context.Context, r Release) error {
	g, err := s.Gather(ctx, r)
	for _, p := range g.parts {
		for attempt := 0; err == nil; attempt++ {
			if err = s.uninstall(ctx, r, p); !errors.Is(err, ledger.ErrStale) {
				break
			}
			err = s.writer.pause(ctx, attempt)
		}
	}
	return err
}

func (s *Releases) uninstall(ctx context.Context, r Release, p *part) error {
	l := s.writer.lookups.In(p.namespace, lookup.Live)
	var deletions []bounds.Write
	for _, o := range p.objects {
		if o.rendered == nil || !slices.ContainsFunc(o.roles, confirmsRemoval) {
			continue
		}
		// The record may name any workload. Only one that says it is of the release is Helm's to delete.
		if w, err := l.Workload(ctx, o.form.Key()); err != nil {
			return err
		} else if w != nil && w.Release == r.ID() {
			deletions = append(deletions, bounds.Write{Before: w, Generated: o.generated})
		}
	}
	resolver, err := l.Resolver(ctx)
	if err != nil {
		return err
	}
	whole, err := resolver.ProposeWhole(ctx, deletions)
	if err != nil {
		return err
	}
	return s.writer.grant(ctx, whole.Grants(ledger.Pass{Release: r.ID(), User: r.Writer.Username, Until: resolver.Until(ledger.UninstallLasts)}, &bounds.Whole{}))
}

func confirmsRemoval(role *plimsoll.ScalingRole) bool {
	return role.Spec.Removal == plimsoll.RemovalConfirmed
}
