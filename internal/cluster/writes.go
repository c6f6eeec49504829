package cluster

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/retry"
	"k8s.io/klog/v2"

	"github.com/plimsoll-io/plimsoll/internal/model/ledger"
	"github.com/plimsoll-io/plimsoll/internal/model/workloads"
)

// SaveLedger writes a ledger on condition that it has not changed since it was read.
func (a *API) SaveLedger(ctx context.Context, l *ledger.Ledger) (err error) {
	if l.ResourceVersion == "" {
		err = a.Create(ctx, l)
	} else {
		// This empties managedFields. kube-apiserver then does not track them, which takes it much of a write's time.
		l.ManagedFields = []metav1.ManagedFieldsEntry{{}}
		err = a.Update(ctx, l)
	}
	if l.ManagedFields = nil; err == nil {
		a.objects.PutLedger(l)
	}
	return err
}

// WriteCount gives a group a count, on condition that its holder has not changed, and returns the new holder.
func (a *API) WriteCount(ctx context.Context, g *workloads.Group, replicas int32, dryRun bool) (*workloads.Workload, error) {
	if g.Entry != nil {
		return a.writeEntry(ctx, g, replicas, dryRun)
	}
	result, err := a.putScale(ctx, g.Holder, replicas, dryRun)
	if err != nil {
		return nil, err
	}
	written := g.Holder.Written(result.Spec.Replicas, result.ResourceVersion)
	if !dryRun {
		a.objects.Advance(g.Holder, written)
	}
	return written, nil
}

// writeEntry changes one field of an operator's resource.
func (a *API) writeEntry(ctx context.Context, g *workloads.Group, replicas int32, dryRun bool) (*workloads.Workload, error) {
	w, options := g.Holder, metav1.PatchOptions{FieldManager: workloads.FieldManager}
	if dryRun {
		options.DryRun = []string{metav1.DryRunAll}
	}
	objects := a.Dynamic.Resource(w.Kind.GVR()).Namespace(w.Namespace)
	result, err := objects.Patch(ctx, w.Name, types.JSONPatchType, g.Entry.Patch(w.ResourceVersion, replicas), options)
	if apierrors.IsInvalid(err) {
		// A patch of an entry that has gone fails before its version is looked at.
		if now, _ := objects.Get(ctx, w.Name, metav1.GetOptions{}); now != nil && now.GetResourceVersion() != w.ResourceVersion {
			return nil, apierrors.NewConflict(w.Kind.GVR().GroupResource(), w.Name, err)
		}
	}
	if err != nil {
		return nil, err
	}
	written, err := w.Kind.From(result)
	if err == nil && !dryRun {
		a.objects.Advance(w, written)
	}
	return written, err
}

func (a *API) scaleRequest(verb string, w *workloads.Workload) *rest.Request {
	prefix := "/apis"
	if w.Kind.Group == "" {
		prefix = "/api"
	}
	// client-go would send the write again if asked to. Only the caller can judge that.
	return a.Kube.AppsV1().RESTClient().Verb(verb).MaxRetries(0).AbsPath(prefix, w.Kind.Group, w.Kind.Version).
		Namespace(w.Namespace).Resource(w.Kind.Resource).Name(w.Name).SubResource("scale")
}

func conditionalScale(w *workloads.Workload, replicas int32) *autoscalingv1.Scale {
	return &autoscalingv1.Scale{
		TypeMeta:   metav1.TypeMeta{APIVersion: "autoscaling/v1", Kind: "Scale"},
		ObjectMeta: metav1.ObjectMeta{Namespace: w.Namespace, Name: w.Name, UID: w.UID, ResourceVersion: w.ResourceVersion},
		Spec:       autoscalingv1.ScaleSpec{Replicas: replicas},
	}
}

func (a *API) putScale(ctx context.Context, w *workloads.Workload, replicas int32, dryRun bool) (*autoscalingv1.Scale, error) {
	request, scale := a.scaleRequest(http.MethodPut, w).Param("fieldManager", workloads.FieldManager), conditionalScale(w, replicas)
	if dryRun {
		request.Param("dryRun", metav1.DryRunAll)
	}
	if w.Kind.NewTyped() != nil {
		request.Body(scale)
	} else {
		// Custom resources take no protobuf.
		body, err := json.Marshal(scale)
		if err != nil {
			return nil, err
		}
		request.SetHeader("Content-Type", runtime.ContentTypeJSON).SetHeader("Accept", runtime.ContentTypeJSON).Body(body)
	}
	var result autoscalingv1.Scale
	return &result, request.Do(ctx).Into(&result)
}

// Fence moves the resourceVersion of a group's holder, on condition that it has not changed.
//
// On an operator's resource an annotation does that. Of a workload, Plimsoll may write nothing but /scale,
// and writing the same count changes nothing. Applying it under a new manager's name does, since the name joins managedFields.
func (a *API) Fence(ctx context.Context, g *workloads.Group, ledgerVersion string) error {
	w, mark := g.Holder, g.Holder.FenceMark(ledgerVersion)
	if g.Entry != nil {
		patch := fmt.Appendf(nil, `{"metadata":{"resourceVersion":%q,"annotations":{%q:%q}}}`, w.ResourceVersion, workloads.FenceAnnotation, mark)
		_, err := a.Dynamic.Resource(w.Kind.GVR()).Namespace(w.Namespace).Patch(ctx, w.Name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: workloads.FieldManager})
		return err
	}
	patch, force := w.OwnershipPatch()
	var fenced autoscalingv1.Scale
	if err := a.applyScale(w, workloads.FenceManager+mark, patch).Param("force", fmt.Sprint(force)).Do(ctx).Into(&fenced); err != nil {
		return err
	}
	if err := a.disown(ctx, w.Written(w.Replicas, fenced.ResourceVersion), workloads.FenceManager+mark); err != nil {
		klog.FromContext(ctx).Error(err, "A field manager of Plimsoll's shares a count until that next changes", "object", klog.KObj(w))
	}
	return nil
}

func (a *API) applyScale(w *workloads.Workload, manager string, patch []byte) *rest.Request {
	return a.scaleRequest(http.MethodPatch, w).Param("fieldManager", manager).
		SetHeader("Content-Type", string(types.ApplyYAMLPatchType)).SetHeader("Accept", runtime.ContentTypeJSON).Body(patch)
}

// disown takes a manager out of managedFields again, where it would make the next server-side apply of another count
// conflict. If it is the count's only manager, it stays.
func (a *API) disown(ctx context.Context, w *workloads.Workload, manager string) error {
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		var scale autoscalingv1.Scale
		err := a.applyScale(w, manager, w.DisowningPatch()).Param("dryRun", metav1.DryRunAll).Do(ctx).Into(&scale)
		if err == nil && scale.Spec.Replicas == w.Replicas {
			err = a.applyScale(w, manager, w.DisowningPatch()).Do(ctx).Error()
		}
		if apierrors.IsConflict(err) && a.scaleRequest(http.MethodGet, w).SetHeader("Accept", runtime.ContentTypeJSON).Do(ctx).Into(&scale) == nil {
			w = w.Written(scale.Spec.Replicas, scale.ResourceVersion)
		}
		return err
	})
}
