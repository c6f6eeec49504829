package controller

import (
	"cmp"
	"context"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/validate/content"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/plimsoll-io/plimsoll/internal/cluster"
	"github.com/plimsoll-io/plimsoll/internal/cluster/lookup"
	"github.com/plimsoll-io/plimsoll/internal/model/bounds"
	"github.com/plimsoll-io/plimsoll/internal/model/inventory"
	"github.com/plimsoll-io/plimsoll/internal/model/records"
	"github.com/plimsoll-io/plimsoll/internal/model/text"
	"github.com/plimsoll-io/plimsoll/internal/model/workloads"
	autoscaling "github.com/plimsoll-io/plimsoll/pkg/apis/autoscaling/v1alpha1"
	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
)

// recordWriters is how many records of one role are written at a time.
const recordWriters = 4

// scalerRecords keeps one record for each Scaler that the roles call for. A key stands for the Scaler of that
// name, and for all those of the role of that name, so that a role is evaluated once for all its groups.
type scalerRecords struct {
	objects *inventory.Inventory
	lookups *lookup.Lookups
	client  objectWriter
	rests   rests
}

func (c scalerRecords) Enqueue(change cluster.Change, after func(types.NamespacedName, time.Duration)) {
	roles, _ := change.Affected()
	for key := range roles {
		after(key, c.rests.delay(key, change))
	}
	for _, key := range change.Scalers {
		if record := c.objects.Record(key.Namespace, key.Name); record != nil && len(record.Roles) > 0 {
			key.Name = record.Roles[0]
		}
		after(key, c.rests.delay(key, change))
	}
}

func (c scalerRecords) Reconcile(ctx context.Context, key types.NamespacedName) (again time.Duration, err error) {
	object, resolver, err := evaluating(ctx, c.objects, c.lookups.In(key.Namespace, lookup.Cached), key)
	if err != nil || resolver.Terminating {
		return 0, err
	}
	// These are the Scalers that the role once called for, and those that it may call for now.
	names := sets.New(c.objects.ScalersOf(key)...).Insert(key.Name)
	if object != nil {
		role, err := resolver.Role(ctx, object)
		if err != nil {
			return 0, err
		}
		names.Insert(workloads.Names(role.Members)...)
	}
	var writes errgroup.Group
	writes.SetLimit(recordWriters)
	var written bool
	for _, name := range sets.List(names) {
		stored := c.objects.Record(key.Namespace, name)
		scaler, failed := resolver.Provided(ctx, key.Namespace, name, c.objects.Holding(key.Namespace, name), stored)
		if failed != nil {
			err = failed
			continue
		} else if scaler != nil {
			again = bounds.Sooner(again, resolver.NextChange(scaler.View))
		}
		if write := c.writeFor(ctx, key.Namespace, scaler, stored); write != nil {
			written = true
			writes.Go(func() error { return ignoreStale(write()) })
		}
	}
	if err := cmp.Or(writes.Wait(), err); err != nil {
		return 0, err
	} else if written {
		c.rests.begin(key, resolver.Now)
	}
	return again, nil
}

// writeFor gives the write that makes a record fit its Scaler, or nil. Either may be nil.
func (c scalerRecords) writeFor(ctx context.Context, namespace string, scaler *bounds.Scaler, stored *records.ScalerRecord) func() error {
	switch {
	case scaler == nil && stored == nil:
		return nil
	case stored == nil:
		record := &records.ScalerRecord{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: scaler.Name}}
		describe(record, scaler)
		return func() error { return c.client.Create(ctx, record) }
	case scaler == nil || !scaler.Holds(stored):
		return func() error { return c.client.Delete(ctx, stored, client.Preconditions{UID: &stored.UID}) }
	}
	record := stored.DeepCopy()
	describe(record, scaler)
	if equality.Semantic.DeepEqual(record, stored) {
		return nil
	}
	return func() error { return c.client.Update(ctx, record) }
}

// describe fills in everything of a record but the refusal.
func describe(record *records.ScalerRecord, scaler *bounds.Scaler) {
	record.PerRole, record.Roles, record.OwnerReferences, record.TargetRefs = scaler.PerRole != nil, nil, nil, nil
	var problems []bounds.Problem
	for _, role := range scaler.RolesOf(workloads.Names(scaler.Groups)...) {
		record.Roles = append(record.Roles, role.Name)
		record.OwnerReferences = append(record.OwnerReferences, metav1.OwnerReference{
			APIVersion: plimsoll.GroupVersion.String(), Kind: "ScalingRole", Name: role.Name, UID: role.Object.UID,
		})
		problems = append(problems, role.Problems...)
	}
	for _, g := range scaler.Groups {
		w := g.Holder
		ref := autoscaling.TargetReference{APIVersion: w.Kind.GroupVersion().String(), Kind: w.Kind.Kind, Name: w.Name, UID: w.UID}
		if g.Entry != nil {
			ref.Field, ref.RunBy = g.Field(), g.RunBy.Kind.Kind+"/"+g.RunBy.Name
		}
		record.TargetRefs = append(record.TargetRefs, ref)
	}
	record.Labels = map[string]string{autoscaling.WorkloadKindLabel: scaler.Groups[0].Holder.Kind.Kind}
	if len(content.IsLabelValue(record.Roles[0])) == 0 {
		record.Labels[autoscaling.RoleLabel] = record.Roles[0]
	}

	status := &record.Observed
	status.DesiredReplicas, status.Replicas = scaler.Counts()
	d := scaler.Plan(scaler.State(), bounds.Ask{Replicas: status.DesiredReplicas})
	moved := status.Floor != d.Floor || !equality.Semantic.DeepEqual(status.Limit, bounds.Optional(d.Limit))
	status.Floor, status.Limit = d.Floor, bounds.Optional(d.Limit)
	// A refusal may have been given under the new bounds before this controller saw them.
	if limited := record.Limited; record.IsLimited() && moved && (limited.Floor != d.Floor || limited.Limit != d.Limit) {
		limited.Active, limited.Since = false, metav1.NewTime(scaler.Now)
	}

	ready := metav1.Condition{Type: autoscaling.ConditionReady, Status: metav1.ConditionTrue, Reason: plimsoll.ReasonEnforced}
	var err error
	if status.Selector, err = scaler.Selector(); err != nil {
		ready.Status, ready.Reason, ready.Message = metav1.ConditionFalse, plimsoll.ReasonNoCommonSelector, err.Error()
	} else if len(problems) > 0 {
		ready.Status, ready.Reason, ready.Message = metav1.ConditionFalse, plimsoll.ReasonBoundsUnknown, join(problems)
	}
	ready.Message = text.Truncate(ready.Message, text.MaxCondition)
	meta.SetStatusCondition(&status.Conditions, ready)
}
