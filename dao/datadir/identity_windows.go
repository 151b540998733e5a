package datadir

import (
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/windows"
)

// fileIdentity returns a file's index and creation time.
func fileIdentity(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	var info windows.ByHandleFileInformation
	err = windows.GetFileInformationByHandle(windows.Handle(file.Fd()), &info)
	return fmt.Sprintf("%d:%d/%d", info.FileIndexHigh, info.FileIndexLow, info.CreationTime.Nanoseconds()), errors.Join(err, file.Close())
}
