package controller

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/plimsoll-io/plimsoll/internal/cluster"
	"github.com/plimsoll-io/plimsoll/internal/cluster/discover"
	"github.com/plimsoll-io/plimsoll/internal/cluster/kinds"
	"github.com/plimsoll-io/plimsoll/internal/model/bounds"
	"github.com/plimsoll-io/plimsoll/internal/model/expression"
	"github.com/plimsoll-io/plimsoll/internal/model/templates"
	"github.com/plimsoll-io/plimsoll/internal/model/workloads"
	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
)

const (
	// statusDelay gathers changes, since a status goes over all of a template's roles.
	statusDelay = 500 * time.Millisecond
	maxNotReady = 50
)

func isReady(role *plimsoll.ScalingRole) bool {
	return role.Status.ObservedGeneration == role.Generation && meta.IsStatusConditionTrue(role.Status.Conditions, plimsoll.ConditionReady)
}

// templateStatus keeps the status of templates.
type templateStatus struct {
	generator
	rests rests
}

func (c templateStatus) Enqueue(change cluster.Change, after func(string, time.Duration)) {
	// Every change waits out a rest here, since a template may have thousands of roles.
	look := func(template string) {
		after(template, max(c.rests.delay(types.NamespacedName{Name: template}, cluster.Change{Routine: true}), statusDelay))
	}
	changed := change.Templates
	if change.Namespace != "" || slices.ContainsFunc(change.Roles, templates.IsUnowned) {
		changed = c.objects.Templates()
	}
	for i := 0; !change.Routine && i < len(change.Workloads); i++ {
		changed = slices.Concat(changed, c.objects.TemplatesSelecting(change.Workloads[i]))
	}
	for _, t := range changed {
		look(t.Name)
	}
	if change.Routine && (len(change.Roles) != 2 || isReady(change.Roles[0]) == isReady(change.Roles[1])) {
		return
	}
	for _, role := range change.Roles {
		if i, generated := templates.GeneratedFor(role); generated {
			look(i.Template)
		}
	}
}

// count counts a template's roles, and gives the condition Ready as far as they decide it.
func (c templateStatus) count(t *plimsoll.ScalingRoleTemplate) (plimsoll.ScalingRoleTemplateStatus, metav1.Condition) {
	status := plimsoll.ScalingRoleTemplateStatus{ObservedGeneration: t.Generation}
	var enforced int
	for _, i := range c.instances(t, c.objects.Namespaces()...) {
		status.Roles++
		if role, _ := i.Find(c.objects); role == nil {
			status.NotReady = append(status.NotReady, i.Namespace+"/"+i.Names()[0])
		} else if !isReady(role) || !equality.Semantic.DeepEqual(role.Spec, i.Spec(t, c.namespace(i.Namespace))) {
			status.NotReady = append(status.NotReady, i.Namespace+"/"+role.Name)
		} else {
			status.ReadyRoles++
			if role.Spec.Enforcement != plimsoll.EnforcementAudit {
				enforced++
			}
		}
	}
	slices.Sort(status.NotReady)
	status.NotReady = status.NotReady[:min(len(status.NotReady), maxNotReady)]

	ready := metav1.Condition{
		Type: plimsoll.ConditionReady, Status: metav1.ConditionTrue, Reason: plimsoll.ReasonEnforced,
		Message: fmt.Sprintf("%d of %d roles are Ready.", status.ReadyRoles, status.Roles),
	}
	if t.Spec.Role.Enforcement == plimsoll.EnforcementAudit || t.Spec.EnforceIn != nil && enforced == 0 {
		ready.Reason = plimsoll.ReasonAuditing
	} else if t.Spec.EnforceIn != nil {
		ready.Message += fmt.Sprintf(" %d are enforced.", enforced)
	}
	if status.Roles == 0 {
		ready.Reason, ready.Message = plimsoll.ReasonNoWorkloads, "No workload matches spec.role.workloads yet."
	} else if len(status.NotReady) > 0 {
		ready.Status, ready.Reason = metav1.ConditionFalse, plimsoll.ReasonRolesNotReady
		ready.Message += " These are not: " + strings.Join(status.NotReady, ", ") + "."
	}
	return status, ready
}

func (c templateStatus) Reconcile(ctx context.Context, name string) (again time.Duration, err error) {
	t := c.objects.Template(name)
	if t == nil {
		return 0, nil
	}
	start := c.lookups.Clock.Now()
	status, ready := c.count(t)
	rest := c.rests.begin(types.NamespacedName{Name: name}, start)
	conditions, spec := []metav1.Condition{ready}, t.Spec.Role.Workloads
	// A workload may turn out to need no role once it has been read, and no change tells of that.
	if len(status.NotReady) > 0 && spec.Match != "" {
		again = max(4*statusDelay, rest)
	}
	switch err := c.kinds.Workloads(ctx, workloads.KindOf(spec)).Serves(spec); {
	case errors.As(err, &bounds.PathError{}):
		conditions = stalled(plimsoll.ReasonInvalidPath, "spec.role.workloads.counts.path: "+err.Error())
	case errors.As(err, &discover.NotInstalledError{}) && t.Labels[plimsoll.ProductLabel] != "":
		// A stalled template would fail helm --wait. An entry's kind cannot be a slip of the pen.
		conditions[0].Message, again = "The template waits for its operator: "+err.Error()+".", kinds.RecheckPeriod
	case bounds.IsUnavailable(err):
		conditions, again = stalled(plimsoll.ReasonKindUnavailable, "spec.role.workloads.kind: "+err.Error()), kinds.RecheckPeriod
	case err != nil:
		return again, err
	}
	if errs := expression.ValidateTemplate(t); len(errs) > 0 {
		reason := plimsoll.ReasonBoundsUnknown
		if len(workloads.ValidateSelector(t.Spec.NamespaceSelector, nil))+len(workloads.ValidateSelector(t.Spec.EnforceIn, nil))+len(workloads.ValidateSelector(spec.Selector, nil)) > 0 {
			reason = plimsoll.ReasonInvalidSelector
		}
		conditions = stalled(reason, errs.ToAggregate().Error())
	}
	status.Conditions = setConditions(t.Status.Conditions, t.Generation, conditions...)
	if !equality.Semantic.DeepEqual(status, t.Status) {
		updated := t.DeepCopy()
		updated.Status = status
		if err := c.status.Update(ctx, updated); err != nil {
			return 0, ignoreStale(err)
		}
	}
	return again, nil
}
