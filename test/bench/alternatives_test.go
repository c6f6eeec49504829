//go:build bench

package bench

import (
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/dynamic/dynamicinformer"
	"k8s.io/client-go/kubernetes"
	toolscache "k8s.io/client-go/tools/cache"
)

// Each keeps the StatefulSet "one" of its namespace at 3 or more.
const alternatives = `
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: floor}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [apps], apiVersions: [v1], resources: [statefulsets/scale], operations: [UPDATE]}]
  validations: [{expression: "object.?spec.?replicas.orValue(0) >= 3", message: the floor is 3}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: floor}
spec: {policyName: floor, validationActions: [Deny], matchResources: {namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: validated}}}}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicy
metadata: {name: floor}
spec:
  reinvocationPolicy: Never
  matchConstraints:
    resourceRules: [{apiGroups: [apps], apiVersions: [v1], resources: [statefulsets/scale], operations: [UPDATE]}]
  matchConditions: [{name: below, expression: "object.?spec.?replicas.orValue(0) < 3"}]
  mutations: [{patchType: JSONPatch, jsonPatch: {expression: "[JSONPatch{op: 'add', path: '/spec/replicas', value: 3}]"}}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicyBinding
metadata: {name: floor}
spec: {policyName: floor, matchResources: {namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: mutated}}}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: copies.test.plimsoll.io}
spec:
  group: test.plimsoll.io
  names: {kind: Copy, plural: copies}
  scope: Namespaced
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {scale: {specReplicasPath: .spec.replicas, statusReplicasPath: .status.replicas}}
      schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
`

// installAlternatives also starts the CRD's controller. That is as fast as one can be: it has
// no queue, makes one unconditional write, and keeps no status.
func (r *rig) installAlternatives() {
	ctx, c := r.Context(), r.cluster
	r.check(c.Apply(ctx, alternatives))
	r.await("the CRD", func() bool {
		return c.Apply(ctx, "{apiVersion: test.plimsoll.io/v1, kind: Copy, metadata: {namespace: copied, name: one}, spec: {replicas: 3}}") == nil
	})
	_, err := c.Run(ctx, "", "kubectl", "create", "clusterrolebinding", "copier", "--clusterrole=cluster-admin", "--user=copier")
	r.check(err)
	kube := kubernetes.NewForConfigOrDie(c.User("copier"))
	informer := dynamicinformer.NewDynamicSharedInformerFactory(dynamic.NewForConfigOrDie(c.Admin), 0).
		ForResource(schema.GroupVersionResource{Group: "test.plimsoll.io", Version: "v1", Resource: "copies"}).Informer()
	_, err = informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{UpdateFunc: func(_, obj any) {
		n, _, _ := unstructured.NestedInt64(obj.(*unstructured.Unstructured).Object, "spec", "replicas")
		scale := &autoscalingv1.Scale{ObjectMeta: metav1.ObjectMeta{Name: "one"}, Spec: autoscalingv1.ScaleSpec{Replicas: int32(max(n, 3))}}
		if _, err := kube.AppsV1().StatefulSets(copied).UpdateScale(ctx, "one", scale, metav1.UpdateOptions{}); err != nil && ctx.Err() == nil {
			r.Error(err)
		}
	}})
	r.check(err)
	go informer.RunWithContext(ctx)
	r.await("the controller", informer.HasSynced)
	r.await("the policies", func() bool {
		denying, clamping := r.hpa.StatefulSet(validated, "one"), r.hpa.StatefulSet(mutated, "one")
		denying.Query, clamping.Query = "dryRun=All", "dryRun=All"
		return denying.Update(ctx, 1).Err != nil && clamping.Update(ctx, 1).Spec.Replicas == 3
	})
}
