package workloads

// Only expressions and KEDA look past a workload's counts and labels, and few of them at its pod template. So
// a cache keeps the outline of each StatefulSet and Deployment, and the whole content only where that is read.

import (
	"bytes"
	"compress/flate"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/json"
)

// body is the whole object, less its managedFields. It has either field, and neither is ever changed.
type body struct {
	// read is the object as it was decoded, for a Workload that is not kept for long.
	read runtime.Object
	// packed is the object encoded and compressed.
	packed []byte
	// entries holds an *entryList for each entriesKey that has been asked for.
	entries sync.Map
}

// outline is a StatefulSet or a Deployment without its large fields, encoded. It shares the labels with its Workload.
type outline struct {
	encoded []byte
	labels  map[string]string
}

// largeFields are those that an outline lacks.
var largeFields = [][]string{{"metadata", "annotations"}, {"spec", "selector"}, {"spec", "template"}}

// InOutline reports whether an outline has all that is at or below a path.
func InOutline(path []string) bool {
	return !slices.ContainsFunc(largeFields, func(large []string) bool {
		n := min(len(path), len(large))
		return slices.Equal(path[:n], large[:n])
	})
}

// protobuf is a StatefulSet or a Deployment.
type protobuf interface {
	runtime.Object
	metav1.Object
	Marshal() ([]byte, error)
	Unmarshal([]byte) error
}

// trimmed copies an object without its largeFields. It gives nil for a custom kind, which has no outline.
func trimmed(obj runtime.Object) protobuf {
	switch obj := obj.(type) {
	case *appsv1.StatefulSet:
		small := *obj
		small.Annotations, small.Spec.Selector, small.Spec.Template = nil, nil, corev1.PodTemplateSpec{}
		return &small
	case *appsv1.Deployment:
		small := *obj
		small.Annotations, small.Spec.Selector, small.Spec.Template = nil, nil, corev1.PodTemplateSpec{}
		return &small
	}
	return nil
}

var packers = sync.Pool{New: func() any {
	w, _ := flate.NewWriter(nil, flate.BestSpeed) // fails only for an invalid level
	return w
}}

func pack(obj runtime.Object) ([]byte, error) {
	encode := func() ([]byte, error) { return json.Marshal(obj) }
	if typed, ok := obj.(protobuf); ok {
		encode = typed.Marshal
	}
	data, err := encode()
	if err != nil {
		return nil, err
	}
	var buf bytes.Buffer
	w := packers.Get().(*flate.Writer)
	defer packers.Put(w)
	w.Reset(&buf)
	_, err = w.Write(data)
	err = errors.Join(err, w.Close())
	return bytes.Clone(buf.Bytes()), err
}

// Packed returns the workload in a form that takes little memory. Unless whole is set, that has only the outline.
func (w *Workload) Packed(whole bool) (_ *Workload, err error) {
	if w.content == nil || w.content.read == nil {
		return w, nil
	}
	next, small := *w, trimmed(w.content.read)
	if next.content = nil; small != nil {
		next.outline.labels = small.GetLabels()
		small.SetLabels(nil)
		next.outline.encoded, err = small.Marshal()
	}
	if err == nil && (whole || small == nil) {
		next.content = &body{}
		next.content.packed, err = pack(w.content.read)
	}
	if err != nil {
		return nil, fmt.Errorf("encoding %s %s: %w", w.Kind.Kind, w.Name, err)
	}
	return &next, nil
}

// HasContent reports whether Object and Template can answer.
func (w *Workload) HasContent() bool { return w.content != nil }

// KeepsContent reports whether the workload has been packed whole.
func (w *Workload) KeepsContent() bool { return w.content != nil && w.content.packed != nil }

// IsAsStored reports whether the workload has its content, and was read and not worked out from a write.
func (w *Workload) IsAsStored() bool { return w.HasContent() && !w.written }

// WithContentOf returns the workload with the content of another reading of it.
func (w *Workload) WithContentOf(other *Workload) *Workload {
	whole := *w
	whole.content, whole.outline = other.content, other.outline
	return &whole
}

// Object returns the whole workload, less its managedFields. Its count is always Replicas, so
// that an expression gets the same answer however a write has come.
func (w *Workload) Object() (map[string]any, error) {
	obj, err := w.unpack()
	return w.convert(obj, err)
}

// Outline is Object for a reader of nothing but what is InOutline. It needs no content.
func (w *Workload) Outline() (map[string]any, error) {
	switch {
	case w.outline.encoded != nil:
		obj := w.Kind.NewTyped().(protobuf)
		err := obj.Unmarshal(w.outline.encoded)
		obj.SetLabels(w.outline.labels)
		return w.convert(obj, err)
	case w.content != nil && trimmed(w.content.read) != nil:
		return w.convert(trimmed(w.content.read), nil)
	}
	return w.Object()
}

// unpack gives the content, which must not be changed.
func (w *Workload) unpack() (runtime.Object, error) {
	if w.content == nil {
		return nil, errors.New("its content is not known")
	} else if w.content.read != nil {
		return w.content.read, nil
	}
	data, err := io.ReadAll(flate.NewReader(bytes.NewReader(w.content.packed)))
	if err != nil {
		return nil, err
	} else if typed, ok := w.Kind.NewTyped().(protobuf); ok {
		return typed, typed.Unmarshal(data)
	}
	custom := &unstructured.Unstructured{}
	return custom, json.Unmarshal(data, &custom.Object)
}

// convert makes an object that the caller may change. err is that of getting obj.
func (w *Workload) convert(obj runtime.Object, err error) (object map[string]any, _ error) {
	if custom, ok := obj.(*unstructured.Unstructured); ok && err == nil {
		object = runtime.DeepCopyJSON(custom.Object)
	} else if err == nil {
		object, err = runtime.DefaultUnstructuredConverter.ToUnstructured(obj)
	}
	if err != nil {
		return nil, fmt.Errorf("reading %s %s: %w", w.Kind.Kind, w.Name, err)
	}
	if w.Kind.NewTyped() != nil {
		object["apiVersion"], object["kind"] = w.Kind.ToAPIVersionAndKind()
	}
	if countAt(object, w.Kind.ReplicasPath) != w.Replicas || w.written && w.Replicas == 0 && len(w.Kind.ReplicasPath) > 0 {
		SetCount(object, w.Kind.ReplicasPath, w.Replicas)
	}
	return object, nil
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

// entriesKey has all that a workload's entries depend on, besides its content.
type entriesKey struct {
	counts   *Counts
	replicas int32
	written  bool
}

type entryList struct {
	all   []Entry
	byKey map[string]*Entry
}

// Entries lists the counts in the workload, which must not be changed. There are none if its content is not known.
func (w *Workload) Entries(counts *Counts) []Entry { return w.entriesOf(counts).all }

// entriesOf remembers its result, since each of an object's groups looks for its entry in every form of the object.
func (w *Workload) entriesOf(counts *Counts) *entryList {
	if w.content == nil {
		return &entryList{}
	}
	key := entriesKey{counts, w.Replicas, w.written}
	if known, ok := w.content.entries.Load(key); ok {
		return known.(*entryList)
	}
	object, _ := w.Object()
	list := &entryList{all: counts.Entries(object), byKey: map[string]*Entry{}}
	for i, e := range slices.Backward(list.all) {
		list.byKey[e.Key] = &list.all[i]
	}
	w.content.entries.Store(key, list)
	return list
}
