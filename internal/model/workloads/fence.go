package workloads

// A fence moves a workload's resourceVersion and no count, so that any write which is in flight fails. It leaves
// a mark on the new version: an annotation on an operator's resource, and a field manager on any other workload.

import (
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// FenceAnnotation and FenceManager are followed by a FenceMark.
const (
	FenceAnnotation = "internal.plimsoll.io/released"
	FenceManager    = FieldManager + "-release-"
)

// FenceMark is the mark for a fence on this version of the workload, which is made for a version of a ledger.
func (w *Workload) FenceMark(ledgerVersion string) string {
	return w.ResourceVersion + "-" + ledgerVersion
}

// fenceOf gives the latest version of a ledger in an object's marks, or "".
func fenceOf(annotations map[string]string, entries []metav1.ManagedFieldsEntry) (latest string) {
	marks := []string{annotations[FenceAnnotation]}
	for _, entry := range entries {
		if mark, ok := strings.CutPrefix(entry.Manager, FenceManager); ok {
			marks = append(marks, mark)
		}
	}
	for _, mark := range marks {
		_, version, _ := strings.Cut(mark, "-")
		latest = Later(latest, version)
	}
	return latest
}

// Later gives the later of two resourceVersions of one resource. a may be "", and b any text.
func Later(a, b string) string {
	if Older(a, b) || a == "" && Older("1", b) {
		return b
	}
	return a
}

// OwnershipPatch is a server-side apply for /scale that shares ownership of the count and cannot
// change it. It is spelt out because a Scale of 0 would marshal without the field. For the
// same reason kube-apiserver takes a 0 for a change, and wants it forced.
func (w *Workload) OwnershipPatch() (patch []byte, force bool) {
	return w.scalePatch(fmt.Sprintf(`,"spec":{"replicas":%d}`, w.Replicas)), w.Replicas == 0
}

// DisowningPatch gives that ownership up. It takes the count to 0 if no other manager has it. It has no spec,
// because kube-apiserver takes a manager of any part of a Scale for one of the count.
func (w *Workload) DisowningPatch() []byte { return w.scalePatch("") }

func (w *Workload) scalePatch(more string) []byte {
	return fmt.Appendf(nil, `{"apiVersion":"autoscaling/v1","kind":"Scale","metadata":{"name":%q,"resourceVersion":%q}%s}`, w.Name, w.ResourceVersion, more)
}
