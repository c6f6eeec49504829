// Command yes is a webhook that allows every write. The benchmarks compare the guard with it.
package main

import (
	"encoding/json"
	"log"
	"net/http"
	"os"
	"path/filepath"
	"time"
)

type review struct {
	APIVersion string  `json:"apiVersion"`
	Kind       string  `json:"kind"`
	Request    *answer `json:"request,omitempty"`
	Response   *answer `json:"response,omitempty"`
}

type answer struct {
	UID     string `json:"uid"`
	Allowed bool   `json:"allowed"`
}

func allow(w http.ResponseWriter, r *http.Request) {
	var asked review
	if json.NewDecoder(r.Body).Decode(&asked) != nil || asked.Request == nil {
		http.Error(w, "that is no AdmissionReview", http.StatusBadRequest)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(review{APIVersion: asked.APIVersion, Kind: asked.Kind, Response: &answer{asked.Request.UID, true}})
}

func main() {
	server := &http.Server{Addr: os.Args[1], Handler: http.HandlerFunc(allow), ReadHeaderTimeout: time.Minute}
	log.Fatal(server.ListenAndServeTLS(filepath.Join(os.Args[2], "tls.crt"), filepath.Join(os.Args[2], "tls.key")))
}
