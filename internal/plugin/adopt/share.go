package adopt

import (
	"context"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/util/retry"

	"github.com/plimsoll-io/plimsoll/internal/model/text"
	"github.com/plimsoll-io/plimsoll/internal/model/workloads"
	"github.com/plimsoll-io/plimsoll/internal/plugin/snapshot"
)

// helmRelease names the release that installed an object, or gives "".
func helmRelease(obj metav1.Object) string { return obj.GetAnnotations()["meta.helm.sh/release-name"] }

// leaveToHelm takes out the counts that sharing would not save, or whose upgrades it would break,
// and says what to do about each.
func (a *Adoption) leaveToHelm(ctx context.Context, c snapshot.Cluster) error {
	var kept []*workloads.Group
	for _, g := range a.groups {
		obj, err := c.Dynamic.Resource(g.Holder.Kind.GVR()).Namespace(a.Namespace).Get(ctx, g.Holder.Name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		release := helmRelease(obj)
		applies, sets := helmApplies(obj, countPath(g))
		about := fmt.Sprintf("%s %s/%s: ", g.Holder.Kind.Kind, a.Namespace, g.Holder.Name)
		switch {
		case release == "" || g.Entry != nil && g.Entry.Counts.List:
			kept = append(kept, g)
		case !applies:
			a.Notes = append(a.Notes, fmt.Sprintf("%sif the chart sets %s, keep it. Helm release %s is applied client-side, and would reset a count that its chart drops. "+
				"To drop it, upgrade once with --server-side=true, and run adopt %s.", about, g.Field(), release, a.Scaler))
		case sets && !a.meant:
			a.Notes = append(a.Notes, fmt.Sprintf("%sleft to Helm release %s, which sets %s and could not change it once it is shared. "+
				"Run adopt %s just before the upgrade that drops it.", about, release, g.Field(), a.Scaler))
		case sets:
			kept = append(kept, g)
			a.Notes = append(a.Notes, fmt.Sprintf("%sHelm release %s sets %s. Drop it from the chart: an upgrade to another count than the current one needs --force-conflicts.",
				about, release, g.Field()))
		}
	}
	a.shared, a.Shared = kept, workloads.Names(kept)
	return nil
}

// helmApplies reports whether Helm applies an object server-side, and whether it owns a field of it.
func helmApplies(obj metav1.Object, path []string) (applies, sets bool) {
	var keys []string
	for _, name := range path {
		keys = append(keys, "f:"+name)
	}
	for _, entry := range obj.GetManagedFields() {
		// Flux's helm-controller manages a release under its own name.
		var fields map[string]any
		if strings.HasPrefix(entry.Manager, "helm") && entry.Operation == metav1.ManagedFieldsOperationApply &&
			entry.FieldsV1 != nil && json.Unmarshal(entry.FieldsV1.GetRawBytes(), &fields) == nil {
			_, sets, _ = unstructured.NestedFieldNoCopy(fields, keys...)
			return true, sets
		}
	}
	return false, false
}

func countPath(g *workloads.Group) []string {
	if g.Entry != nil {
		return g.Entry.Segments()
	}
	return g.Holder.Kind.ReplicasPath
}

func (a *Adoption) shareCounts(ctx context.Context, c snapshot.Cluster) error {
	for _, g := range a.shared {
		if err := retry.RetryOnConflict(retry.DefaultBackoff, func() error { return share(ctx, c, g) }); err != nil {
			return fmt.Errorf("sharing the count of %s: %w", g.Name, err)
		}
	}
	return nil
}

// share keeps a count from falling back to 1 when it is dropped from a manifest.
func share(ctx context.Context, c snapshot.Cluster, g *workloads.Group) error {
	known, path := g.Holder, countPath(g)
	if g.Entry != nil && g.Entry.Counts.List {
		// A list may be atomic, and then none of its fields has an owner of its own.
		return nil
	}
	client := c.Dynamic.Resource(known.Kind.GVR()).Namespace(known.Namespace)
	obj, err := client.Get(ctx, known.Name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	// Client-side apply removes what it remembers having set, whoever else owns it.
	var applied map[string]any
	if json.Unmarshal([]byte(obj.GetAnnotations()[corev1.LastAppliedConfigAnnotation]), &applied) == nil {
		if _, set, _ := unstructured.NestedFieldNoCopy(applied, path...); set {
			unstructured.RemoveNestedField(applied, path...)
			patch, err := annotationPatch(obj, applied)
			if err != nil {
				return err
			}
			// Under kubectl's own name, so that the annotation stays kubectl's.
			if obj, err = client.Patch(ctx, known.Name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: "kubectl-client-side-apply"}); err != nil {
				return err
			}
		}
	}
	// Server-side apply removes a field only when its last owner lets go.
	data, err := obj.MarshalJSON()
	if err != nil {
		return err
	}
	w, err := known.Kind.Parse(data)
	if err != nil || g.In(w) == nil {
		return err
	}
	if g.Entry != nil {
		owned := &unstructured.Unstructured{}
		owned.SetGroupVersionKind(w.Kind.GroupVersionKind)
		owned.SetName(w.Name)
		owned.SetResourceVersion(w.ResourceVersion)
		workloads.SetCount(owned.Object, path, g.In(w).Replicas)
		// Each count has a manager of its own, since an apply lets go of all that it leaves out.
		_, err = client.Apply(ctx, w.Name, owned, metav1.ApplyOptions{FieldManager: text.Truncate(adoptManager+"-"+g.Name, 128)})
	} else {
		patch, force := w.OwnershipPatch()
		_, err = client.Patch(ctx, w.Name, types.ApplyYAMLPatchType, patch, metav1.PatchOptions{FieldManager: adoptManager, Force: &force}, "scale")
	}
	return err
}

func annotationPatch(obj *unstructured.Unstructured, applied map[string]any) ([]byte, error) {
	value, err := json.Marshal(applied)
	if err != nil {
		return nil, err
	}
	return json.Marshal(metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{
		ResourceVersion: obj.GetResourceVersion(), Annotations: map[string]string{corev1.LastAppliedConfigAnnotation: string(value) + "\n"},
	}})
}
