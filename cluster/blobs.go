package cluster

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"github.com/reins-dev/reins/contracts/reinsv1"
	"github.com/reins-dev/reins/internal/problem"
)

const (
	callGetBlob  = "get-blob"
	callCopyBlob = "copy-blob"
	// A transfer may take transferGrace, and a second more for each slowestBytesPerSecond.
	transferGrace         = 5 * time.Second
	slowestBytesPerSecond = 32 << 10
	// MaxBlobBytes is above the largest change that a Harness captures.
	MaxBlobBytes = 2 << 30
)

// transferTimeout bounds the transfer of a blob, so that a peer that has gone silent is given up on.
func transferTimeout(sizeBytes int64) time.Duration {
	return transferGrace + time.Duration(sizeBytes/slowestBytesPerSecond)*time.Second
}

func (v *Voter) serveBlobs() {
	HandleStream(v.self, callGetBlob, Voters, func(_ context.Context, _ Peer, request *reinsv1.BlobRequest, _ io.Reader, out io.Writer) error {
		err := v.config.Blobs.Copy(out, request.Digest)
		if err != nil {
			return problem.NotFound.Errorf("node %s has no sound copy: %w", v.self.ID, err)
		}
		return nil
	})
	HandleStream(v.self, callCopyBlob, Voters, func(_ context.Context, _ Peer, request *reinsv1.BlobRequest, in io.Reader, _ io.Writer) error {
		return v.store(request.Digest, in)
	})
	handle(v.self, callListBlobs, Voters, v.serveBlobList)
	handle(v.self, callRepair, Voters, v.serveRepair)
}

func (v *Voter) store(digest string, content io.Reader) error {
	err := v.config.Blobs.Put(digest, io.LimitReader(content, MaxBlobBytes))
	if err == nil {
		v.journal.add(digest)
	}
	return err
}

// PutBlob returns nil once a majority of voters have synced the blob. The others get it by repair at the latest.
func (v *Voter) PutBlob(ctx context.Context, digest string, content io.Reader) error {
	if err := v.store(digest, content); err != nil {
		return err
	}
	for {
		if err := v.Sync(ctx); err != nil { // a follower may not know the voters yet
			return err
		}
		votes := v.votes()
		if err := onMajority(votes, func(node string) error { return v.copyBlob(node, digest) }); err != nil {
			return problem.Unavailable.Errorf("no majority of voters has stored the evidence: %w", err)
		}
		if slices.Equal(votes, v.votes()) {
			return nil
		}
	}
}

// copyBlob outlasts the call that began it, which returns once a majority have the blob.
func (v *Voter) copyBlob(node, digest string) error {
	if node == v.self.ID {
		return nil
	}
	return SendBlob(v.ctx, v.self, node, callCopyBlob, &reinsv1.BlobRequest{Digest: digest}, v.config.Blobs.Path(digest))
}

// SendBlob makes a call whose content is a file.
func SendBlob(ctx context.Context, self *Self, node, name string, request *reinsv1.BlobRequest, path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, transferTimeout(info.Size()))
	defer cancel()
	return self.Stream(ctx, node, name, request, file, nil)
}

// Blob returns the path of a sound copy of a blob. If this node's is missing or damaged, it takes another voter's.
func (v *Voter) Blob(ctx context.Context, digest string) (string, error) {
	failure := v.config.Blobs.Copy(io.Discard, digest)
	if failure == nil {
		return v.config.Blobs.Path(digest), nil
	}
	others := v.others()
	slices.SortStableFunc(others, func(a, b string) int { return v.suspicion(a) - v.suspicion(b) })
	for _, node := range others {
		err := v.fetchBlob(ctx, node, digest)
		if err == nil {
			return v.config.Blobs.Path(digest), nil
		}
		failure = errors.Join(failure, err)
	}
	return "", fmt.Errorf("no voter that can be reached has a sound copy of %s: %w", digest, failure)
}

func (v *Voter) suspicion(node string) int {
	if v.self.directory.presence(node) == nil {
		return 1
	}
	return 0
}

func (v *Voter) others() []string {
	return slices.DeleteFunc(v.self.directory.voters(), func(id string) bool { return id == v.self.ID })
}

func (v *Voter) fetchBlob(ctx context.Context, node, digest string) error {
	return receive(ctx, func(ctx context.Context, out io.Writer) error {
		return v.self.Stream(ctx, node, callGetBlob, &reinsv1.BlobRequest{Digest: digest}, nil, out)
	}, func(in io.Reader) error { return v.store(digest, in) })
}

// receive pipes what send writes to read, and gives up if nothing comes for a while.
func receive(ctx context.Context, send func(context.Context, io.Writer) error, read func(io.Reader) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stalled := time.AfterFunc(transferGrace, cancel)
	defer stalled.Stop()
	in, out := io.Pipe()
	defer in.Close()
	go func() { out.CloseWithError(send(ctx, progress{out, stalled})) }()
	return read(in)
}

type progress struct {
	io.Writer
	stalled *time.Timer
}

func (p progress) Write(data []byte) (int, error) {
	defer p.stalled.Reset(transferGrace)
	return p.Writer.Write(data)
}
