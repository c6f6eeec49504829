package workloads

import (
	"unique"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Share has some strings use the memory of equal ones. It is for those that many objects in a cache have.
func Share(texts ...*string) {
	for _, text := range texts {
		*text = unique.Make(*text).Value()
	}
}

// ShareMeta is Share for the metadata of an object that has just been decoded.
func ShareMeta(obj metav1.Object) {
	namespace := obj.GetNamespace()
	Share(&namespace)
	obj.SetNamespace(namespace)
	obj.SetLabels(ShareKeys(obj.GetLabels()))
}

// ShareKeys returns a copy of a map whose keys are shared.
func ShareKeys(texts map[string]string) map[string]string {
	if len(texts) == 0 {
		return texts
	}
	shared := make(map[string]string, len(texts))
	for key, value := range texts {
		Share(&key)
		shared[key] = value
	}
	return shared
}
