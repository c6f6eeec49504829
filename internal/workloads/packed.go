package workloads

import (
	"bytes"
	"compress/flate"
	"errors"
	"fmt"
	"io"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/json"

	autoscaling "github.com/plimsoll-io/plimsoll/pkg/apis/autoscaling/v1alpha1"
)

// Every workload of a watched kind is held in memory, but only expressions and KEDA look
// past its counts and labels. So the rest is kept encoded and compressed, at about a tenth
// of its size as a Go value.

var packers = sync.Pool{New: func() any {
	w, _ := flate.NewWriter(nil, flate.BestSpeed) // fails only for an invalid level
	return w
}}

func pack(data []byte) ([]byte, error) {
	var buf bytes.Buffer
	w := packers.Get().(*flate.Writer)
	defer packers.Put(w)
	w.Reset(&buf)
	_, err := w.Write(data)
	err = errors.Join(err, w.Close())
	return bytes.Clone(buf.Bytes()), err
}

// Object returns the whole workload, less its managedFields.
func (w *Workload) Object() (map[string]any, error) {
	if w.packed == nil {
		return nil, fmt.Errorf("the content of %s %s is not known", w.Kind.Kind, w.Name)
	}
	data, err := io.ReadAll(flate.NewReader(bytes.NewReader(w.packed)))
	if err != nil {
		return nil, fmt.Errorf("unpacking %s %s: %w", w.Kind.Kind, w.Name, err)
	}
	typed := w.Kind.NewTyped()
	if typed == nil {
		var object map[string]any
		err := json.Unmarshal(data, &object)
		return object, err
	}
	if err := typed.(interface{ Unmarshal([]byte) error }).Unmarshal(data); err != nil {
		return nil, fmt.Errorf("decoding %s %s: %w", w.Kind.Kind, w.Name, err)
	}
	typed.GetObjectKind().SetGroupVersionKind(w.Kind.GroupVersionKind)
	return runtime.DefaultUnstructuredConverter.ToUnstructured(typed)
}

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
