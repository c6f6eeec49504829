package findings

import (
	"cmp"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/util/json"
)

// ParseScaledObject reads a ScaledObject from JSON.
func ParseScaledObject(data []byte) (*Autoscaler, error) {
	var so ScaledObject
	if err := json.Unmarshal(data, &so); err != nil {
		return nil, fmt.Errorf("reading a ScaledObject: %w", err)
	}
	return FromScaledObject(&so)
}

// FromScaledObject reads a ScaledObject, with KEDA's defaults.
func FromScaledObject(so *ScaledObject) (*Autoscaler, error) {
	spec, ref := so.Spec, so.Spec.ScaleTargetRef
	if ref == nil {
		return nil, errors.New("spec.scaleTargetRef is missing")
	}
	a := newAutoscaler(ScaledObjectKind, so, Ref{APIVersion: cmp.Or(ref.APIVersion, "apps/v1"), Kind: cmp.Or(ref.Kind, "Deployment"), Name: ref.Name})
	a.paused, a.hpa = so.paused(), cmp.Or(spec.Advanced.HPA.Name, "keda-hpa-"+so.Name)
	// An HPA with KEDA's own name for it is one that a backup restored without its owner.
	a.claimsHPA = so.Annotations[transferAnnotation] == "true" || a.hpa == "keda-hpa-"+so.Name
	a.Counts = []Count{
		countOr("spec.minReplicaCount", spec.MinReplicaCount, 0),
		countOr("spec.maxReplicaCount", spec.MaxReplicaCount, so.GetHPAMaxReplicas()),
	}
	if spec.IdleReplicaCount != nil {
		a.Counts = append(a.Counts, Count{Field: idleField, Value: *spec.IdleReplicaCount})
	}
	// With these two behaviours KEDA never asks for fallback.replicas.
	if f := spec.Fallback; f != nil && f.Behavior != fallbackToCurrent && f.Behavior != fallbackToModifiers {
		a.Counts = append(a.Counts, Count{Field: "spec.fallback.replicas", Value: f.Replicas})
	}
	// KEDA reports an annotation that is not a number itself.
	if paused, err := so.GetPausedReplicaCount(); err == nil && paused != nil {
		a.Counts, a.pinned = append(a.Counts, Count{Field: pausedField, Value: *paused}), paused
	}
	a.restores = spec.Advanced.RestoreToOriginalReplicaCount
	return a, nil
}

const (
	idleField   = "spec.idleReplicaCount"
	pausedField = "metadata.annotations[" + PausedReplicasAnnotation + "]"
)
