package controller

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/plimsoll-io/plimsoll/internal/cluster/kinds"
	"github.com/plimsoll-io/plimsoll/internal/model/bounds"
	"github.com/plimsoll-io/plimsoll/internal/model/webhooks"
	"github.com/plimsoll-io/plimsoll/internal/model/workloads"
	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
)

// guarding works out a role's Guarded condition.
type guarding struct {
	listing
	unreachable func() string
}

func unguarded(reason, message string) *metav1.Condition {
	return &metav1.Condition{Type: plimsoll.ConditionGuarded, Status: metav1.ConditionFalse, Reason: reason, Message: message}
}

func unchecked(reason, format string, args ...any) *metav1.Condition {
	return unguarded(reason, "Direct writes and deletions may pass unchecked, because "+fmt.Sprintf(format, args...)+".")
}

func (g guarding) condition(ctx context.Context, role *bounds.Role, view *bounds.View) metav1.Condition {
	object := role.Object
	installed, _ := g.webhooks.Installed()
	namespace := cmp.Or(g.objects.Namespace(object.Namespace), &corev1.Namespace{})
	if c := uncovered(ctx, installed, namespace, g.kinds.Workloads(ctx, workloads.KindOf(object.Spec.Workloads)), role); c != nil {
		return *c
	} else if why := g.unreachable(); why != "" {
		return *unchecked(plimsoll.ReasonUnreachable, "kube-apiserver cannot call the guard. Check the Service, its certificate and any NetworkPolicy: %s", why)
	}
	c, known := g.lists.condition(client.ObjectKeyFromObject(object), g.entries(ctx, role, view))
	// A change of leader takes nothing off the list.
	if was := meta.FindStatusCondition(object.Status.Conditions, plimsoll.ConditionGuarded); !known && was != nil && was.ObservedGeneration == object.Generation {
		return *was
	} else if c != nil {
		return *c
	}
	message := "Direct writes reach the guard while Plimsoll is up."
	if role.Enforces() && installed.Holds(namespace) {
		message = "Direct writes reach the guard, and those that the role might refuse fail while Plimsoll is down."
	}
	return metav1.Condition{Type: plimsoll.ConditionGuarded, Status: metav1.ConditionTrue, Reason: plimsoll.ReasonCovered, Message: message}
}

// uncovered is the condition of a role whose writes the chart's webhooks do not send to the guard, or nil.
func uncovered(ctx context.Context, installed webhooks.Installed, namespace *corev1.Namespace, state kinds.State, role *bounds.Role) *metav1.Condition {
	spec := &role.Object.Spec
	kind, uses, counts := state.Kind, state.Uses, spec.Workloads.Counts
	switch {
	case installed.Validating == nil:
		return unchecked(plimsoll.ReasonGuardOff, "the guard's webhooks are not installed. Set the chart's guard.enabled to true, and run helm upgrade")
	case installed.Mutating == nil && (spec.DirectWrites == plimsoll.DirectWritesClamp || spec.DirectAutoscalers == plimsoll.DirectAutoscalersRedirect):
		return unguarded(plimsoll.ReasonGuardOff, "Nothing is clamped or redirected, because the guard's mutating webhooks are not installed. Run helm upgrade.")
	case !installed.Sees(namespace):
		return unchecked(plimsoll.ReasonNamespaceExcluded, "the guard leaves namespace %s out. Take it out of the chart's guard.excludedNamespaces; "+
			"kube-system and Plimsoll's own namespace are never guarded", namespace.Name)
	case kind == nil || counts != nil && uses.NoCounts != nil || counts == nil && kind.ReplicasPath == nil:
		return unchecked(plimsoll.ReasonKindNotCovered, "Plimsoll cannot use the role's kind. See the Ready condition")
	}
	name, path := "any", kind.ReplicasPath
	if len(role.Members) > 0 {
		name = role.Members[0].Holder.Name
	}
	if counts != nil {
		path = workloads.Path(counts.Path)
	}
	c := installed.Coverage(ctx, kind, namespace, name, path)
	// kube-apiserver converts what the guard sees to the version that its webhook names.
	switch schema, served := uses.Schemas[c.Version]; {
	case c.Webhook == "":
		return unchecked(plimsoll.ReasonKindNotCovered, "the guard's webhooks do not cover %s. Add it to the chart's extraKinds", kind.GVR().GroupResource())
	case c.Version != kind.Version && !served:
		return unchecked(plimsoll.ReasonKindNotCovered, "the guard looks for version %s of a %s, which is not served. Set its version in the chart's extraKinds to %s",
			c.Version, kind.Kind, kind.Version)
	case c.Version != kind.Version && counts != nil && bounds.CheckPath(counts, schema) != nil:
		return unchecked(plimsoll.ReasonKindNotCovered, "the guard sees version %s of a %s, which has no %s. Set its version in the chart's extraKinds to %s",
			c.Version, kind.Kind, counts.Path, kind.Version)
	case c.Scale && c.Deletion && !c.Edit && workloads.Builtin(kind.GroupKind()) == nil:
		return unchecked(plimsoll.ReasonWrongReplicasPath, "the guard watches another field than the count of a %s. Set its replicasPath in the chart's extraKinds to .%s",
			kind.Kind, strings.Join(path, "."))
	case !c.Connected || !c.Edit || !c.Scale || !c.Deletion:
		return unchecked(plimsoll.ReasonWebhookChanged, "the webhook %s does not send them all to the guard. Undo what was changed in "+
			"ValidatingWebhookConfiguration %s, as helm upgrade --force-conflicts does", c.Webhook, webhooks.Name)
	}
	return nil
}
