package controller

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/plimsoll-io/plimsoll/internal/cluster"
	"github.com/plimsoll-io/plimsoll/internal/cluster/kinds"
	"github.com/plimsoll-io/plimsoll/internal/cluster/lookup"
	"github.com/plimsoll-io/plimsoll/internal/model/bounds"
	"github.com/plimsoll-io/plimsoll/internal/model/findings"
	"github.com/plimsoll-io/plimsoll/internal/model/inventory"
	"github.com/plimsoll-io/plimsoll/internal/model/workloads"
	"github.com/plimsoll-io/plimsoll/internal/report"
	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
)

// maxListWait is how long after its creation a role's first status waits for the list. Most are then written once, not twice.
const maxListWait = 5 * time.Second

// roleStatus keeps the status of ScalingRoles, and announces what changes in it.
type roleStatus struct {
	objects     *inventory.Inventory
	lookups     *lookup.Lookups
	guard       guarding
	autoscalers interface {
		Checker(*bounds.Resolver) findings.Checker
	}
	status statusWriter
	events Events
	rests  rests
}

func (c roleStatus) Enqueue(change cluster.Change, after func(types.NamespacedName, time.Duration)) {
	roles, _ := change.Affected()
	for key := range roles {
		after(key, c.rests.delay(key, change))
	}
	for _, key := range change.Guarded {
		after(key, 0)
	}
}

func (c roleStatus) Reconcile(ctx context.Context, key types.NamespacedName) (time.Duration, error) {
	_, resolver, err := evaluating(ctx, c.objects, c.lookups.In(key.Namespace, lookup.Cached), key)
	// The status is written over the cache's version, whose change brings the controller back.
	object := c.objects.Role(key.Namespace, key.Name)
	if err != nil || object == nil || resolver.Terminating {
		return 0, err
	}
	o, err := c.observe(ctx, resolver, object)
	if err != nil {
		return 0, err
	}
	if object.Status.ObservedGeneration == 0 && o.guarded.Reason == plimsoll.ReasonListing {
		// A creation that seems to lie ahead means that the clocks differ, and gives no deadline to go by.
		if wait := maxListWait - c.lookups.Clock.Since(object.CreationTimestamp.Time); wait > 0 && wait <= maxListWait {
			return wait, nil
		}
	}
	if status := o.status(); !equality.Semantic.DeepEqual(status, object.Status) {
		updated := object.DeepCopy()
		updated.Status = status
		defer c.rests.begin(key, c.lookups.Clock.Now())
		if err := c.status.Update(ctx, updated); err != nil {
			return 0, ignoreStale(err)
		}
		c.announce(o, status)
	}
	next := resolver.NextChange(o.view)
	if o.role.Unavailable != nil || len(o.role.Problems) > 0 {
		next = bounds.Sooner(next, kinds.RecheckPeriod)
	}
	return next, nil
}

func (c roleStatus) observe(ctx context.Context, resolver *bounds.Resolver, object *plimsoll.ScalingRole) (o observation, err error) {
	if o.role, o.view, err = resolver.ViewOfRole(ctx, object); err != nil {
		return o, err
	}
	checker := c.autoscalers.Checker(resolver)
	if o.findings, err = checker.ForRole(ctx, o.role, o.view); err != nil {
		return o, err
	}
	for _, wanted := range o.view.Scalers(o.role) {
		scaler := wantedScaler{Scaler: wanted, record: c.objects.Record(object.Namespace, wanted.Name)}
		if scaler.named, err = checker.Scaler(ctx, object.Namespace, wanted.Name); err != nil {
			return o, err
		}
		o.scalers = append(o.scalers, scaler)
	}
	o.guarded = c.guard.condition(ctx, o.role, o.view)
	// An expression that needs the topology reports it if that cannot be read.
	o.cluster.SingleNode, _ = resolver.Source.SingleNode(ctx)
	o.cluster.MaxReplicas, o.cluster.ScalersOff = c.lookups.MaxReplicas, !c.lookups.Scalers
	if o.role.EmergencyFloor > 0 {
		o.cluster.RecoveryPeriod.Duration = c.lookups.RecoveryPeriod
	}
	return o, nil
}

// announce records an Event for what is new in a status. Going by the stored status keeps a
// restart from announcing everything again.
func (c roleStatus) announce(o observation, status plimsoll.ScalingRoleStatus) {
	object := o.role.Object
	subjects := []corev1.ObjectReference{workloads.RoleReference(object)}
	for _, f := range o.findings[:len(status.Findings)] {
		if !slices.Contains(object.Status.Findings, f.Finding) {
			event := findingEvent(f)
			event.Subjects = append(event.Subjects, subjects...)
			c.events.Event(event)
		}
	}
	for _, is := range status.Conditions {
		was := meta.FindStatusCondition(object.Status.Conditions, is.Type)
		if is.Type == plimsoll.ConditionReady && breakGlass(o.role) != "" && (was == nil || was.Message != is.Message) {
			reason := "BreakGlass"
			if o.role.AuditIgnored != "" {
				reason = "BreakGlassIgnored"
			}
			c.events.Event(report.Event{Subjects: subjects, Warning: true, Action: "Observe", Reason: reason, Message: breakGlass(o.role)})
		}
		if reason := alarm(is); reason != "" && (was == nil || was.Reason != is.Reason) {
			c.events.Event(report.Event{Subjects: subjects, Warning: true, Action: "Observe", Reason: reason, Message: is.Message})
		}
	}
}

// alarm gives the reason of the Warning Event that a condition deserves, or "".
func alarm(c metav1.Condition) string {
	switch c.Type {
	case plimsoll.ConditionInBounds:
		if c.Status == metav1.ConditionFalse {
			return "OutOfBounds"
		}
	case plimsoll.ConditionGuarded:
		if c.Status == metav1.ConditionFalse {
			return "Unguarded"
		}
	case plimsoll.ConditionStalled:
		return c.Reason
	case plimsoll.ConditionBoundsConflict, plimsoll.ConditionContested:
		return c.Type
	}
	return ""
}

// breakGlass says what the role's break-glass annotation does, or "".
func breakGlass(role *bounds.Role) string {
	switch {
	case role.AuditIgnored != "":
		return fmt.Sprintf("The annotation %s is ignored: %s.", plimsoll.AuditUntilAnnotation, role.AuditIgnored)
	case !role.AuditUntil.IsZero():
		return fmt.Sprintf("The annotation %s puts the role under Audit until %s.",
			plimsoll.AuditUntilAnnotation, role.Object.Annotations[plimsoll.AuditUntilAnnotation])
	}
	return ""
}
