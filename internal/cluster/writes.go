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

	"github.com/plimsoll-io/plimsoll/internal/model/ledger"
	"github.com/plimsoll-io/plimsoll/internal/model/workloads"
)

// SaveLedger writes a ledger on condition that it has not changed since it was read.
func (a *API) SaveLedger(ctx context.Context, l *ledger.Ledger) (err error) {
	if l.ResourceVersion == "" {
		err = a.Create(ctx, l)
	} else {
		err = a.Update(ctx, l)
	}
	if err == nil {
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

// Release closes the reservations on one version of a workload by moving its resourceVersion.
//
// On an operator's resource an annotation does that. Of a workload, Plimsoll may write nothing but /scale,
// and writing the same count changes nothing. Applying it under a new manager's name does: the name
// joins managedFields, until the count next moves.
func (a *API) Release(ctx context.Context, g *workloads.Group) (err error) {
	w := g.Holder
	if g.Entry != nil {
		patch := fmt.Appendf(nil, `{"metadata":{"resourceVersion":%[1]q,"annotations":{"internal.plimsoll.io/released":%[1]q}}}`, w.ResourceVersion)
		_, err = a.Dynamic.Resource(w.Kind.GVR()).Namespace(w.Namespace).Patch(ctx, w.Name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: workloads.FieldManager})
	} else {
		patch, force := w.OwnershipPatch()
		err = a.scaleRequest(http.MethodPatch, w).Param("fieldManager", workloads.FieldManager+"-release-"+w.ResourceVersion).Param("force", fmt.Sprint(force)).
			SetHeader("Content-Type", string(types.ApplyYAMLPatchType)).SetHeader("Accept", runtime.ContentTypeJSON).
			Body(patch).Do(ctx).Error()
	}
	if err != nil && !apierrors.IsConflict(err) && !apierrors.IsNotFound(err) {
		return fmt.Errorf("releasing an abandoned reservation on %s: %w", w.Name, err)
	}
	return nil
}
