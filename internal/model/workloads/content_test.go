package workloads

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

func TestEveryFormOfAWorkloadReadsAlike(t *testing.T) {
	const manifest = `{"metadata": {"name": "a", "labels": {"a": "b"}, "annotations": {"c": "d"}}, "status": {"replicas": 2},
		"spec": {"replicas": 3, "minReadySeconds": 4, "selector": {"matchLabels": {"a": "b"}}, "template": {"spec": {"containers": [{"name": "main"}]}}}}`
	must := func(object map[string]any, err error) map[string]any {
		if err != nil {
			t.Fatal(err)
		}
		return object
	}
	small := func(object map[string]any) map[string]any {
		for _, path := range largeFields {
			unstructured.RemoveNestedField(object, path...)
		}
		return object
	}
	for _, kind := range []*Kind{StatefulSet, Deployment} {
		read, err := kind.Parse([]byte(manifest))
		must(nil, err)
		whole, err := read.Packed(true)
		must(nil, err)
		outlined, err := read.Packed(false)
		must(nil, err)
		if diff := cmp.Diff(must(read.Object()), must(whole.Object())); diff != "" {
			t.Errorf("a packed %s differs: %s", kind.Kind, diff)
		}
		for _, form := range []*Workload{read, whole, outlined} {
			if diff := cmp.Diff(small(must(read.Written(5, "").Object())), small(must(form.Written(5, "").Outline()))); diff != "" {
				t.Errorf("the outline of a %s differs: %s", kind.Kind, diff)
			}
		}
		if _, err := outlined.Object(); err == nil {
			t.Errorf("the outline of a %s was taken for the whole", kind.Kind)
		}
	}
}
