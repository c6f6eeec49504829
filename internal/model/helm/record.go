// Package helm reads the record that Helm stores of a release, and foresees what Helm will make of the release's objects.
//
// A record holds the release's values and Secrets. So no error here quotes it, and nothing keeps more of it than counts.
package helm

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/validate/content"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/yaml"
)

const (
	// MaxRecord is the most that a record may expand to. A Secret holds 768 KiB of it compressed.
	MaxRecord = 32 << 20
	// maxDocument is the most that kube-apiserver takes of one object.
	maxDocument = 3 << 20
	// MaxObjects is how many workloads, autoscalers and roles a release may have.
	MaxObjects = 1000
)

// The statuses of a record that Plimsoll tells apart.
const (
	StatusUpgrading    = "pending-upgrade"
	StatusRollingBack  = "pending-rollback"
	StatusDeployed     = "deployed"
	StatusFailed       = "failed"
	StatusUninstalling = "uninstalling"
)

// Record is one revision of a release. Helm 3 writes it as Helm 4 does, without an apply_method.
type Record struct {
	Name      string `json:"name"`
	Namespace string `json:"namespace"`
	Revision  int    `json:"version"`
	Info      struct {
		Status string `json:"status"`
	} `json:"info"`
	Manifest string `json:"manifest"`
	Hooks    []struct {
		Events []string `json:"events"`
	} `json:"hooks"`
	ApplyMethod string `json:"apply_method"`
}

var errCorrupt = errors.New("it is not gzipped JSON in base64, as Helm writes it")

// Read reads the key "release" of a record's Secret.
func Read(data []byte) (*Record, error) {
	expand := func() (io.Reader, error) {
		expanded, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, bytes.NewReader(data)))
		return io.LimitReader(expanded, MaxRecord+1), err
	}
	// Its size is found first, which takes no memory.
	var size int64
	expanded, err := expand()
	if err == nil {
		size, err = io.Copy(io.Discard, expanded)
	}
	if err != nil {
		return nil, errCorrupt
	} else if size > MaxRecord {
		return nil, fmt.Errorf("it expands to more than %d MiB", MaxRecord>>20)
	}
	var r Record
	whole := make([]byte, size)
	if expanded, err = expand(); err == nil {
		_, err = io.ReadFull(expanded, whole)
	}
	if err != nil || json.Unmarshal(whole, &r) != nil || len(content.IsDNS1123Subdomain(r.Name)) > 0 || len(content.IsDNS1123Label(r.Namespace)) > 0 {
		return nil, errCorrupt
	}
	return &r, nil
}

// ID names the release as its workloads do. The record's Secret may be in another namespace, as Flux's are.
func (r *Record) ID() string { return r.Namespace + "/" + r.Name }

// ServerSide reports whether Helm uses server-side apply.
func (r *Record) ServerSide() bool { return r.ApplyMethod == "ssa" }

// IsRollback reports whether the record is of a rollback that is about to begin.
func (r *Record) IsRollback() bool { return r.Info.Status == StatusRollingBack }

// HookFirst reports whether Helm runs a hook before it applies anything, unless it is told not to.
func (r *Record) HookFirst() bool {
	event := "pre-upgrade"
	if r.IsRollback() {
		event = "pre-rollback"
	}
	for _, hook := range r.Hooks {
		if slices.Contains(hook.Events, event) {
			return true
		}
	}
	return false
}

// Objects lists the manifest's objects of some kinds, each in its namespace.
func (r *Record) Objects(ctx context.Context, kinds []string) (objects []*unstructured.Unstructured, err error) {
	add := func(object runtime.Object) error {
		if o := object.(*unstructured.Unstructured); slices.Contains(kinds, o.GetKind()) && o.GetName() != "" {
			if o.GetNamespace() == "" {
				o.SetNamespace(r.Namespace)
			}
			objects = append(objects, o)
		}
		return nil
	}
	for rest, i := "\n"+r.Manifest, 0; rest != ""; i++ {
		var document string
		document, rest, _ = strings.Cut(rest, "\n---")
		// Most of a manifest is of other kinds, and need not be parsed.
		if !slices.ContainsFunc(kinds, func(kind string) bool { return strings.Contains(document, kind) }) {
			continue
		}
		var object unstructured.Unstructured
		switch {
		case ctx.Err() != nil:
			return nil, errors.New("reading its manifest takes too long")
		case len(document) > maxDocument:
			return nil, fmt.Errorf("document %d of its manifest has more than %d MiB", i, maxDocument>>20)
		case yaml.Unmarshal([]byte(document+"\n"), &object.Object) != nil:
			return nil, fmt.Errorf("document %d of its manifest is not an object in YAML", i)
		case object.IsList():
			// Helm has built each item already, and one that is no object is none of Plimsoll's kinds.
			_ = object.EachListItem(add)
		default:
			_ = add(&object)
		}
		if len(objects) > MaxObjects {
			return nil, fmt.Errorf("it has more than %d workloads, autoscalers and roles", MaxObjects)
		}
	}
	return objects, nil
}
