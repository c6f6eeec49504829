package adopt

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"

	"github.com/plimsoll-io/plimsoll/internal/model/findings"
	"github.com/plimsoll-io/plimsoll/internal/model/workloads"
	"github.com/plimsoll-io/plimsoll/internal/plugin/snapshot"
	autoscaling "github.com/plimsoll-io/plimsoll/pkg/apis/autoscaling/v1alpha1"
	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
)

const adoptManager = workloads.FieldManager + "-adopt"

// edit is a change to an autoscaler. A nil annotation is removed, and a nil target is left as it is.
type edit struct {
	annotations map[string]any
	target      *findings.Ref
}

// adopt asks the guard to redirect the autoscaler, which takes no field from whoever applies it and
// so outlasts their next apply. Only if the guard will not does it write the target itself.
func (a *Adoption) adopt(ctx context.Context, c snapshot.Cluster) error {
	if err := a.checkScaler(ctx, c); err != nil {
		return err
	} else if a.moved == nil {
		return a.shareCounts(ctx, c)
	}
	e := edit{annotations: map[string]any{plimsoll.RedirectAnnotation: nil, plimsoll.AdoptedAnnotation: "true"}}
	if a.moved.Misaddressed {
		e.target = &a.workload
	}
	tried, err := a.write(ctx, c, e, metav1.DryRunAll)
	if err != nil {
		return err
	}
	redirected := a.arrived(tried)
	if release := helmRelease(tried); !redirected && release != "" {
		return fmt.Errorf("%s belongs to Helm release %s, whose next upgrade would fail or undo the change, and the guard does not redirect it: "+
			"see the role's Guarded condition and scalerMode. Nothing was changed; mend that, or set the chart's scaleTargetRef as --dry-run prints it", a.moved, release)
	} else if !redirected {
		e = edit{annotations: map[string]any{plimsoll.RedirectAnnotation: nil}, target: a.ScaleTargetRef}
	}
	if err := a.shareCounts(ctx, c); err != nil {
		return err
	}
	written, err := a.write(ctx, c, e)
	if err != nil || !redirected {
		return err
	} else if !a.arrived(written) {
		return fmt.Errorf("%s is marked as adopted, but the guard did not answer. Plimsoll redirects it as soon as it can", a.moved)
	}
	return a.disown(ctx, c)
}

// revert writes the target itself, since it must work when Plimsoll is down or gone.
func (a *Adoption) revert(ctx context.Context, c snapshot.Cluster, o Options) error {
	e := edit{target: a.ScaleTargetRef, annotations: map[string]any{
		plimsoll.AdoptedAnnotation: nil, plimsoll.RedirectedFromAnnotation: nil, plimsoll.RedirectedToAnnotation: nil,
	}}
	if !o.uninstalling {
		e.annotations[plimsoll.RedirectAnnotation] = "false"
	}
	// KEDA's webhook reads HPAs from a cache, so it takes a moment to see the patch.
	blocked := func(err error) bool { return a.moved.BlockingHPA(err) != "" }
	err := retry.OnError(wait.Backoff{Steps: 7, Duration: 100 * time.Millisecond, Factor: 2}, blocked, func() error {
		_, err := a.write(ctx, c, e)
		if hpa := a.moved.BlockingHPA(err); hpa != "" {
			_, skipErr := c.Dynamic.Resource(snapshot.HPAs).Namespace(a.Namespace).
				Patch(ctx, hpa, types.MergePatchType, []byte(findings.SkipHPAPatch), metav1.PatchOptions{FieldManager: adoptManager})
			return errors.Join(fmt.Errorf("%w. Delete HPA %s, which KEDA makes anew, and run this again", err, hpa), skipErr)
		}
		return err
	})
	if err != nil {
		return err
	}
	return a.disown(ctx, c)
}

func (a *Adoption) arrived(obj *unstructured.Unstructured) bool {
	now, err := findings.FromObject(obj)
	return err == nil && now.Ref == *a.ScaleTargetRef
}

// write makes an edit, unless somebody has aimed the autoscaler elsewhere since it was planned.
func (a *Adoption) write(ctx context.Context, c snapshot.Cluster, e edit, dryRun ...string) (*unstructured.Unstructured, error) {
	return a.patch(ctx, c, dryRun, func(obj *unstructured.Unstructured) (metadata, spec map[string]any, err error) {
		if now, err := findings.FromObject(obj); err != nil || now.Ref != a.moved.Ref && now.Ref != *a.ScaleTargetRef {
			return nil, nil, errors.Join(err, fmt.Errorf("the target of %s has just been changed; run this again", a.moved))
		}
		if spec = map[string]any{}; e.target != nil {
			spec["scaleTargetRef"] = e.target
		}
		return map[string]any{"annotations": e.annotations}, spec, nil
	})
}

// disown gives up the fields that adopt has written. An apply conflicts with any other
// owner of a field that it changes, and the author's target differs from a redirected one.
func (a *Adoption) disown(ctx context.Context, c snapshot.Cluster) error {
	_, err := a.patch(ctx, c, nil, func(obj *unstructured.Unstructured) (metadata, spec map[string]any, err error) {
		others := slices.DeleteFunc(obj.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool { return entry.Manager == adoptManager })
		return map[string]any{"managedFields": others}, map[string]any{}, nil
	})
	return err
}

// patch sends a merge patch, on condition that the autoscaler is still the one that it was made for.
func (a *Adoption) patch(
	ctx context.Context, c snapshot.Cluster, dryRun []string, build func(*unstructured.Unstructured) (metadata, spec map[string]any, err error),
) (written *unstructured.Unstructured, err error) {
	client := c.Dynamic.Resource(a.moved.Resource()).Namespace(a.Namespace)
	// A ScaledObject's status changes many times in a row after a change of target.
	err = retry.RetryOnConflict(wait.Backoff{Steps: 10, Duration: 10 * time.Millisecond, Factor: 1.7}, func() error {
		obj, err := client.Get(ctx, a.moved.Name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		metadata, spec, err := build(obj)
		if err != nil {
			return err
		}
		metadata["resourceVersion"] = obj.GetResourceVersion()
		patch, err := json.Marshal(map[string]any{"metadata": metadata, "spec": spec})
		if err == nil {
			written, err = client.Patch(ctx, a.moved.Name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: adoptManager, DryRun: dryRun})
		}
		return err
	})
	return written, err
}

// checkScaler makes sure that the Scaler answers, and for these workloads.
func (a *Adoption) checkScaler(ctx context.Context, c snapshot.Cluster) error {
	served, err := c.Dynamic.Resource(autoscaling.GroupVersion.WithResource("scalers")).Namespace(a.Namespace).Get(ctx, a.Scaler, metav1.GetOptions{})
	if err != nil {
		return err
	}
	var scaler autoscaling.Scaler
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(served.Object, &scaler); err != nil {
		return err
	}
	if !slices.EqualFunc(scaler.Spec.TargetRefs, a.groups, func(ref autoscaling.TargetReference, g *workloads.Group) bool { return ref.UID == g.Holder.UID }) {
		return errors.New("it stands for other workloads; see the role's Ready condition")
	}
	return nil
}
