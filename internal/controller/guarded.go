package controller

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/plimsoll-io/plimsoll/internal/cluster/kinds"
	"github.com/plimsoll-io/plimsoll/internal/model/bounds"
	"github.com/plimsoll-io/plimsoll/internal/model/workloads"
	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
)

// countPathsAnnotation is where the chart says which field each webhook watches, as JSON from a resource to a
// path. Of any other resource the guard sees every edit of the spec.
const countPathsAnnotation = "plimsoll.io/count-paths"

// webhooksIn lists the webhooks that see a namespace.
func webhooksIn(config *admissionregistrationv1.MutatingWebhookConfiguration, namespace *corev1.Namespace) []admissionregistrationv1.MutatingWebhook {
	return slices.DeleteFunc(slices.Clone(config.Webhooks), func(w admissionregistrationv1.MutatingWebhook) bool {
		selector, err := metav1.LabelSelectorAsSelector(cmp.Or(w.NamespaceSelector, &metav1.LabelSelector{}))
		return err != nil || !selector.Matches(labels.Set(namespace.Labels))
	})
}

// guarded works out a role's Guarded condition from the guard's webhooks. config is nil if there are none.
func guarded(
	config *admissionregistrationv1.MutatingWebhookConfiguration, namespace *corev1.Namespace, state kinds.State, counts *plimsoll.Counts,
) metav1.Condition {
	not := func(reason, format string, args ...any) metav1.Condition {
		return metav1.Condition{
			Type: plimsoll.ConditionGuarded, Status: metav1.ConditionFalse, Reason: reason,
			Message: "Direct writes and deletions pass unchecked, because " + fmt.Sprintf(format, args...) + ".",
		}
	}
	if config == nil {
		return not(plimsoll.ReasonGuardOff, "the guard's webhooks are not installed. Set the chart's guard.enabled to true, and run helm upgrade")
	}
	inNamespace := webhooksIn(config, namespace)
	if len(inNamespace) == 0 {
		return not(plimsoll.ReasonNamespaceExcluded, "the guard leaves namespace %s out. Take it out of the chart's guard.excludedNamespaces; "+
			"kube-system and Plimsoll's own namespace are never guarded", namespace.Name)
	}
	kind, uses := state.Kind, state.Uses
	if kind == nil || counts != nil && uses.NoCounts != nil {
		return not(plimsoll.ReasonKindNotCovered, "Plimsoll cannot use the role's kind. See the Ready condition")
	}
	i := slices.IndexFunc(inNamespace, func(w admissionregistrationv1.MutatingWebhook) bool {
		return slices.ContainsFunc(w.Rules, func(r admissionregistrationv1.RuleWithOperations) bool {
			return slices.Contains(r.APIGroups, kind.Group) && slices.Contains(r.Resources, kind.Resource)
		})
	})
	if i < 0 {
		return not(plimsoll.ReasonKindNotCovered, "the guard's webhooks do not cover %s. Add it to the chart's extraKinds", kind.GVR().GroupResource())
	}
	// kube-apiserver converts what the guard sees to the version that its webhook names.
	if version := inNamespace[i].Rules[0].APIVersions; counts != nil && len(version) == 1 && version[0] != kind.Version &&
		(uses.Schemas[version[0]] == nil || bounds.CheckPath(counts, uses.Schemas[version[0]]) != nil) {
		return not(plimsoll.ReasonKindNotCovered, "the guard sees version %s of a %s, which has no %s. Set its version in the chart's extraKinds to %s",
			version[0], kind.Kind, counts.Path, kind.Version)
	}
	var paths map[string]string
	_ = json.Unmarshal([]byte(config.Annotations[countPathsAnnotation]), &paths)
	if path, narrow := paths[kind.GVR().GroupResource().String()]; narrow && (counts != nil || !slices.Equal(workloads.Path(path), kind.ReplicasPath)) {
		return not(plimsoll.ReasonWrongReplicasPath, "the guard watches another field than the count of a %s. Set its replicasPath in the chart's extraKinds to .%s",
			kind.Kind, strings.Join(kind.ReplicasPath, "."))
	}
	return metav1.Condition{Type: plimsoll.ConditionGuarded, Status: metav1.ConditionTrue, Reason: plimsoll.ReasonCovered, Message: "Direct writes reach the guard while Plimsoll is up."}
}
