package workloads

// This file reads and compares what a workload says of its pods.

import (
	"reflect"
	"strings"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	autoscaling "github.com/plimsoll-io/plimsoll/pkg/apis/autoscaling/v1alpha1"
)

// Template returns what a Scaler shows of the pod template. It is nil if the workload has
// none at spec.template, which is where KEDA would look.
func (w *Workload) Template() (*autoscaling.PodTemplate, error) {
	object, err := w.Object()
	if err != nil {
		return nil, err
	}
	var template *autoscaling.PodTemplate
	value, _, _ := unstructured.NestedFieldNoCopy(object, "spec", "template")
	if fields, ok := value.(map[string]any); ok {
		var excerpt autoscaling.PodTemplate
		if runtime.DefaultUnstructuredConverter.FromUnstructured(fields, &excerpt) == nil && len(excerpt.Spec.Containers) > 0 {
			template = &excerpt
		}
	}
	return template, nil
}

// SameTemplate reports whether two forms of a workload have the same pod template.
func (w *Workload) SameTemplate(other *Workload) bool {
	return w.content == other.content || reflect.DeepEqual(w.rawTemplate(), other.rawTemplate())
}

// SameBesideCounts reports whether two forms of an operator's resource have the same spec, but for some counts and
// for the entries that only one of them has. Any other field may be one that changes the pods.
func (w *Workload) SameBesideCounts(other *Workload, all []*Counts) bool {
	return reflect.DeepEqual(w.besideCounts(other, all), other.besideCounts(w, all))
}

func (w *Workload) besideCounts(other *Workload, all []*Counts) []any {
	object, _ := w.Object()
	shared := map[string]any{}
	for _, c := range all {
		theirs := other.entriesOf(c).byKey
		for _, e := range c.Entries(object) {
			delete(e.In(object), c.Below[len(c.Below)-1])
			if len(c.Above) > 0 && theirs[e.Key] != nil {
				shared[strings.Join(c.Above, ".")+"/"+e.Key] = e.item(object)
			}
		}
	}
	for _, c := range all {
		if len(c.Above) > 0 {
			unstructured.RemoveNestedField(object, c.Above...)
		}
	}
	return []any{object["spec"], shared}
}

// KeepsTemplate is SameTemplate for a manifest, which lacks the defaults that the cluster fills in.
func (w *Workload) KeepsTemplate(running *Workload) bool {
	return equality.Semantic.DeepDerivative(w.rawTemplate(), running.rawTemplate())
}

func (w *Workload) rawTemplate() any {
	object, _ := w.Object()
	value, _, _ := unstructured.NestedFieldNoCopy(object, "spec", "template")
	return value
}
