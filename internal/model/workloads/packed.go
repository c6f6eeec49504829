package workloads

import (
	"bytes"
	"compress/flate"
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/json"

	autoscaling "github.com/plimsoll-io/plimsoll/pkg/apis/autoscaling/v1alpha1"
)

// Only expressions and KEDA look past a workload's counts and labels. So the rest, its
// content, is kept encoded and compressed, and not at all while no role selects it.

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

// HasContent reports whether Object and Template can answer.
func (w *Workload) HasContent() bool { return w.packed != nil || w.plain != nil }

// IsAsStored reports whether the workload has its content, and was read and not worked out from a write.
func (w *Workload) IsAsStored() bool { return w.HasContent() && !w.written }

// WithContentOf returns the workload with the content of another reading of it.
func (w *Workload) WithContentOf(other *Workload) *Workload {
	whole := *w
	whole.packed, whole.plain = other.packed, other.plain
	return &whole
}

// Object returns the whole workload, less its managedFields. Its count is always Replicas, so
// that an expression gets the same answer however a write has come.
func (w *Workload) Object() (map[string]any, error) {
	object, err := w.unpack()
	if err == nil && w.differs(object) {
		SetCount(object, w.Kind.ReplicasPath, w.Replicas)
	}
	return object, err
}

// differs reports whether the content may have another count than Replicas.
func (w *Workload) differs(object map[string]any) bool {
	return countAt(object, w.Kind.ReplicasPath) != w.Replicas || w.written && w.Replicas == 0 && len(w.Kind.ReplicasPath) > 0
}

// SetCount sets a count in an object, and adds the objects above it that are missing or null.
func SetCount(object map[string]any, path []string, replicas int32) {
	for _, name := range path[:len(path)-1] {
		below, ok := object[name].(map[string]any)
		if !ok {
			below = map[string]any{}
			object[name] = below
		}
		object = below
	}
	object[path[len(path)-1]] = int64(replicas)
}

// Entries lists the counts in the workload. There are none if its content is not known.
func (w *Workload) Entries(counts *Counts) []Entry {
	object := w.plain
	if object == nil || w.differs(object) {
		object, _ = w.Object()
	}
	return counts.Entries(object)
}

func (w *Workload) unpack() (map[string]any, error) {
	if !w.HasContent() {
		return nil, fmt.Errorf("the content of %s %s is not known", w.Kind.Kind, w.Name)
	}
	if w.plain != nil {
		return runtime.DeepCopyJSON(w.plain), nil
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

// SameTemplate reports whether two forms of a workload have the same pod template.
func (w *Workload) SameTemplate(other *Workload) bool {
	return w.packed != nil && bytes.Equal(w.packed, other.packed) || reflect.DeepEqual(w.rawTemplate(), other.rawTemplate())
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
		theirs := other.Entries(c)
		for _, e := range c.Entries(object) {
			delete(e.In(object), c.Below[len(c.Below)-1])
			if len(c.Above) > 0 && slices.ContainsFunc(theirs, func(t Entry) bool { return t.Key == e.Key }) {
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
	object, _ := w.unpack()
	value, _, _ := unstructured.NestedFieldNoCopy(object, "spec", "template")
	return value
}
