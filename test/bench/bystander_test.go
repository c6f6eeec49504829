//go:build bench

package bench

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	registration "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/plimsoll-io/plimsoll/test/scaleclient"
)

// installYes has a webhook that allows everything see two namespaces, and fail closed. In the first it has no match conditions.
// In the second it stands in for each of the guard's webhooks on workloads, with its conditions.
func (r *rig) installYes() {
	configs := r.cluster.Kube.AdmissionregistrationV1().ValidatingWebhookConfigurations()
	guard, err := configs.Get(r.Context(), "plimsoll", metav1.GetOptions{})
	r.check(err)
	service, err := r.cluster.StartWebhook(r.Context(), "yes")
	r.check(err)
	yes := &registration.ValidatingWebhookConfiguration{ObjectMeta: metav1.ObjectMeta{Name: "yes"}}
	add := func(namespace string, w registration.ValidatingWebhook) {
		w.Name, w.ClientConfig, w.FailurePolicy = namespace+"."+w.Name, service, new(registration.Fail)
		w.NamespaceSelector = &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: namespace}}
		yes.Webhooks = append(yes.Webhooks, w)
	}
	for _, w := range guard.Webhooks {
		if !slices.Contains(w.Rules[0].APIGroups, "apps") {
			continue
		}
		if add(matched, w); strings.HasSuffix(w.Name, ".open.plimsoll.io") {
			w.MatchConditions = nil
			add(agreed, w)
		}
	}
	_, err = configs.Create(r.Context(), yes, metav1.CreateOptions{})
	r.check(err)
	r.await("the webhook", func() bool {
		time.Sleep(time.Second)
		return r.admin.Create(r.Context(), smallStatefulSet(agreed, "trial", "none"), client.DryRunAll) == nil
	})
}

// BenchmarkBystander measures the writes that Plimsoll has no say over. They should cost what any webhook does.
func BenchmarkBystander(b *testing.B) {
	const covered = "covered"
	r, ctx := start(b, generalEntries), b.Context()
	r.namespace(covered)
	r.cover(covered)
	for _, namespace := range []string{plain, agreed, matched, registered, covered} {
		web, hpa := autoscaled(smallStatefulSet(namespace, "web", "web"))
		r.check(r.admin.Create(ctx, web))
		r.check(r.admin.Create(ctx, hpa))
		r.check(r.admin.Create(ctx, smallStatefulSet(namespace, "one", "one")))
	}
	// With an enforced role, kube-apiserver also has a list to look in.
	r.check(r.admin.Create(ctx, smallStatefulSet(registered, "listed", "listed")))
	r.check(r.admin.Create(ctx, scalingRole(registered, "listed")))
	r.awaitReady(covered, 2, func() {})
	r.installYes()
	r.settle()

	compare := func(measure, namespace string, target func(namespace string) scaleclient.Target) {
		probes := []probe{r.change(target(plain)), r.change(target(agreed)), r.change(target(matched)), r.change(target(namespace))}
		for i, m := range [][]float64{medians(probes...), mediansOf(*rounds/5, pace, probes)} {
			report([]string{measure, "    paced"}[i], (m[3]-m[1])/m[0], 0.05, "more",
				fmt.Sprintf("%.2f times plain, against %.2f for yes, and %.2f for yes behind the guard's conditions", m[3]/m[0], m[1]/m[0], m[2]/m[0]))
		}
		r.profileOf("bystander-"+namespace, probes[3])
	}
	compare("a write to an unregistered workload", registered, func(namespace string) scaleclient.Target { return r.person.StatefulSet(namespace, "one") })
	compare("an autoscaler's, under any-autoscaled", covered, func(namespace string) scaleclient.Target { return r.hpa.Of("apps/v1", "deployments", namespace, "web") })
}
