package bounds

import (
	"context"

	"github.com/plimsoll-io/plimsoll/internal/model/inventory"
	"github.com/plimsoll-io/plimsoll/internal/model/ledger"
	"github.com/plimsoll-io/plimsoll/internal/model/workloads"
	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
)

// Stored is the part of a Source that an inventory can answer.
type Stored struct{ Inventory *inventory.Inventory }

// Role implements Source.
func (s Stored) Role(_ context.Context, namespace, name string) (*plimsoll.ScalingRole, error) {
	return s.Inventory.Role(namespace, name), nil
}

// RolesSelecting implements Source.
func (s Stored) RolesSelecting(_ context.Context, w *workloads.Workload) ([]*plimsoll.ScalingRole, error) {
	return s.Inventory.RolesSelecting(w), nil
}

// Workload implements Source.
func (s Stored) Workload(_ context.Context, key workloads.Key) (*workloads.Workload, error) {
	return s.Inventory.Workload(key), nil
}

// Workloads implements Source.
func (s Stored) Workloads(_ context.Context, role *plimsoll.ScalingRole) ([]*workloads.Workload, error) {
	return s.Inventory.Selected(role.Namespace, inventory.Select(role.Spec.Workloads)), nil
}

// Ledger implements Source.
func (s Stored) Ledger(_ context.Context, namespace, role string) (*ledger.Ledger, error) {
	return s.Inventory.Ledger(namespace, role), nil
}

// Recent implements Source.
func (s Stored) Recent(ctx context.Context, key workloads.Key) (*workloads.Workload, error) {
	return s.Workload(ctx, key)
}

// RolesRunning implements Source.
func (s Stored) RolesRunning(_ context.Context, w *workloads.Workload) ([]*plimsoll.ScalingRole, error) {
	return s.Inventory.RolesRunning(w), nil
}
