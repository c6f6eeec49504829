package controller

import (
	"testing"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/plimsoll-io/plimsoll/internal/cluster/kinds"
	"github.com/plimsoll-io/plimsoll/internal/model/workloads"
	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
)

func TestGuarded(t *testing.T) {
	config := func(resource, path string) *admissionregistrationv1.MutatingWebhookConfiguration {
		c := &admissionregistrationv1.MutatingWebhookConfiguration{Webhooks: []admissionregistrationv1.MutatingWebhook{{
			NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{"guarded": "yes"}},
			Rules:             []admissionregistrationv1.RuleWithOperations{{Rule: admissionregistrationv1.Rule{APIGroups: []string{"apps"}, Resources: []string{resource}}}},
		}}}
		if path != "" {
			c.Annotations = map[string]string{countPathsAnnotation: `{"` + resource + `.apps": "` + path + `"}`}
		}
		return c
	}
	const count = ".spec.replicas"
	for name, tt := range map[string]struct {
		config          *admissionregistrationv1.MutatingWebhookConfiguration
		guarded, reason string
	}{
		"by its count":      {config("statefulsets", count), "yes", plimsoll.ReasonCovered},
		"by its whole spec": {config("statefulsets", ""), "yes", plimsoll.ReasonCovered},
		"no webhooks":       {nil, "yes", plimsoll.ReasonGuardOff},
		"another namespace": {config("statefulsets", count), "no", plimsoll.ReasonNamespaceExcluded},
		"another kind":      {config("deployments", count), "yes", plimsoll.ReasonKindNotCovered},
		"another field":     {config("statefulsets", ".spec.size"), "yes", plimsoll.ReasonWrongReplicasPath},
	} {
		namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"guarded": tt.guarded}}}
		if c := guarded(tt.config, namespace, kinds.State{Kind: workloads.StatefulSet}, nil); c.Reason != tt.reason || (c.Status == metav1.ConditionTrue) != (tt.reason == plimsoll.ReasonCovered) {
			t.Errorf("%s: got %+v, want %s", name, c, tt.reason)
		}
	}
}
