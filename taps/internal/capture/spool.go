package capture

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"slices"
	"syscall"
)

// spool is a queue of bytes in a temporary file that has no name, and so ends with the process. The file is
// encrypted under a key that is only in memory, so none of the source's values can be read from the disk.
type spool struct {
	// file is nil while the queue is empty.
	file             *os.File
	encrypt, decrypt cipher.Stream
	// The queue is the file from head to tail, which never passes limit.
	head, tail, limit int64
	scratch           []byte
}

// add appends to the queue. After an error, nothing more may be added until the queue has been emptied.
func (s *spool) add(p []byte) error {
	if s.file == nil {
		if err := s.open(); err != nil {
			return err
		}
	}
	if s.tail+int64(len(p)) > s.limit {
		return fmt.Errorf("they would take more than half of the free space in %s", os.TempDir())
	}
	s.scratch = slices.Grow(s.scratch[:0], len(p))[:len(p)]
	s.encrypt.XORKeyStream(s.scratch, p)
	if _, err := s.file.WriteAt(s.scratch, s.tail); err != nil {
		return err
	}
	s.tail += int64(len(p))
	return nil
}

// take moves up to n bytes from the front of the queue into buffer, and returns that.
func (s *spool) take(buffer []byte, n int64) ([]byte, error) {
	n = min(n, s.tail-s.head)
	if buffer = slices.Grow(buffer[:0], int(n))[:n]; n > 0 {
		if _, err := s.file.ReadAt(buffer, s.head); err != nil {
			return nil, fmt.Errorf("reading the spool: %w", err)
		}
		s.decrypt.XORKeyStream(buffer, buffer)
	}
	if s.head += n; s.head == s.tail {
		s.close()
	}
	return buffer, nil
}

func (s *spool) open() error {
	key, counter := make([]byte, 32), make([]byte, aes.BlockSize)
	_, _ = rand.Read(key) // it never fails
	block, err := aes.NewCipher(key)
	if err != nil {
		return err
	}
	file, err := os.CreateTemp("", "segue-spool-")
	if err != nil {
		return err
	}
	var disk syscall.Statfs_t
	if err := errors.Join(os.Remove(file.Name()), syscall.Fstatfs(int(file.Fd()), &disk)); err != nil {
		return errors.Join(err, file.Close())
	}
	// The disk may be the source's own, so it is never filled.
	limit := int64(float64(disk.Bavail) * float64(disk.Bsize) / 2)
	*s = spool{file: file, encrypt: cipher.NewCTR(block, counter), decrypt: cipher.NewCTR(block, counter), limit: limit}
	return nil
}

// close empties the queue, and gives back its room on the disk.
func (s *spool) close() {
	if s.file != nil {
		_ = s.file.Close() // nothing in it is wanted
	}
	*s = spool{}
}
