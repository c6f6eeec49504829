package scale

import (
	"cmp"
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/plimsoll-io/plimsoll/internal/cluster/lookup"
	"github.com/plimsoll-io/plimsoll/internal/model/bounds"
	"github.com/plimsoll-io/plimsoll/internal/model/ledger"
	"github.com/plimsoll-io/plimsoll/internal/model/workloads"
)

// endLone takes the steps that ledger/lone.go describes, if a write to some object needs them, and then fails with ErrStale.
func (w *Writer) endLone(ctx context.Context, view *bounds.View, role *bounds.Role, holder string, counts map[string]int32) error {
	inTheWay, g := role.Ledger.LoneInTheWay(holder, counts)
	if !inTheWay || role.Audit {
		return nil
	} else if !view.Live {
		return ledger.ErrStale
	}
	if g != nil {
		if err := w.Save(ctx, role, role.Ledger.EndingLone()); err != nil {
			return err
		} else if err := w.fence(ctx, g, role.Ledger.Stored().ResourceVersion); err != nil {
			return fmt.Errorf("a write to %s may be in flight, and could not be stopped: %w", g.Holder.Name, err)
		}
	}
	next := role.Ledger.Stored().Next()
	next.Lone = nil
	return cmp.Or(w.Save(ctx, role, next), ledger.ErrStale)
}

// fence fences whichever version of a group's holder is stored.
func (w *Writer) fence(ctx context.Context, g *workloads.Group, ledgerVersion string) error {
	for {
		err := w.store.Fence(ctx, g, ledgerVersion)
		if !apierrors.IsConflict(err) {
			return ignoreMoved(err)
		}
		latest, err := w.lookups.In(g.Holder.Namespace, lookup.Live).Workload(ctx, g.Holder.Key())
		if latest == nil || latest.UID != g.Holder.UID {
			return err
		}
		g = &workloads.Group{Holder: latest, Entry: g.Entry}
	}
}

// ignoreMoved drops the error of a fence on a version that is no longer stored.
func ignoreMoved(err error) error {
	if apierrors.IsConflict(err) || apierrors.IsNotFound(err) {
		return nil
	}
	return err
}
