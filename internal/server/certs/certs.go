// Package certs gives the server its certificate, from a Secret.
//
// The Secret is watched, not mounted. A kubelet takes up to a minute to show a change, and a
// first installation would wait that long for the certificate that it has just made.
package certs

import (
	"bytes"
	"context"
	"crypto/tls"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/klog/v2"
	"k8s.io/utils/ptr"
)

// CA is the CA in a Secret. Its zero value has none.
type CA struct{ pem atomic.Pointer[[]byte] }

// PEM gives the CA, or nil.
func (ca *CA) PEM() []byte { return ptr.Deref(ca.pem.Load(), nil) }

// Mirror keeps the key pair of a Secret in a file in dir, and returns its path once it is
// there. One file holds both halves, so that no reader sees a key with the wrong certificate.
// It keeps the CA in issued for as long as the Secret has the key of that CA too.
func Mirror(ctx context.Context, client kubernetes.Interface, secret types.NamespacedName, dir string, issued *CA) (string, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	path, written := filepath.Join(dir, corev1.TLSCertKey), make(chan struct{})
	first := sync.OnceFunc(func() { close(written) })
	changed := func(obj any) {
		if data := obj.(*corev1.Secret).Data; len(data["ca.key"]) > 0 {
			issued.pem.Store(new(data["ca.crt"]))
		} else {
			issued.pem.Store(nil)
		}
		if err := store(path, obj.(*corev1.Secret)); err != nil {
			klog.InfoS("Waiting for a usable certificate", "secret", secret, "cause", err)
			return
		}
		first()
	}
	_, informer := toolscache.NewInformerWithOptions(toolscache.InformerOptions{
		ListerWatcher: toolscache.NewListWatchFromClient(client.CoreV1().RESTClient(), "secrets", secret.Namespace,
			fields.OneTermEqualSelector("metadata.name", secret.Name)),
		ObjectType: &corev1.Secret{},
		Handler: toolscache.ResourceEventHandlerFuncs{
			AddFunc: changed, UpdateFunc: func(_, obj any) { changed(obj) }, DeleteFunc: func(any) { issued.pem.Store(nil) },
		},
	})
	klog.InfoS("Reading the serving certificate", "secret", secret)
	go informer.RunWithContext(ctx)
	select {
	case <-written:
		return path, nil
	case <-ctx.Done():
		return "", fmt.Errorf("waiting for a certificate in Secret %s: %w", secret, context.Cause(ctx))
	}
}

func store(path string, secret *corev1.Secret) error {
	cert, key := secret.Data[corev1.TLSCertKey], secret.Data[corev1.TLSPrivateKeyKey]
	if _, err := tls.X509KeyPair(cert, key); err != nil {
		return err
	}
	if err := os.WriteFile(path+".new", bytes.Join([][]byte{cert, key}, []byte("\n")), 0o600); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}
