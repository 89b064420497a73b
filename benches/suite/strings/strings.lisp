;;; Builds lines from words and numbers, splits them again, and changes,
;;; compares and searches the pieces. Untyped.

(declaim (optimize (speed 3) (safety 1) (debug 0))
         (sb-ext:muffle-conditions sb-ext:compiler-note))

(defconstant +size+ 250000)

(sb-ext:defglobal *seed* 42)

(declaim (inline random-below))
(defun random-below (n)
  (setf *seed* (rem (* *seed* 1021) 1048573))
  (rem *seed* n))

(sb-ext:defglobal *words*
  (map 'vector (lambda (word) (coerce word 'simple-base-string))
       '("alder" "birch" "cedar" "dogwood" "elm" "fir" "hawthorn" "larch")))

;; Several times faster than princ-to-string.
(defun integer-to-string (n)
  (let* ((count (loop for rest = n then (floor rest 10) count t until (< rest 10)))
         (text (make-string count :element-type 'base-char)))
    (loop for i from (1- count) downto 0 do
      (multiple-value-bind (rest digit) (floor n 10)
        (setf (schar text i) (code-char (+ 48 digit)) n rest)))
    text))

(defun make-line ()
  (let ((line #.(coerce "" 'simple-base-string)))
    (dotimes (i 8 line)
      (let ((word (svref *words* (random-below 8))))
        (setf line (concatenate 'simple-base-string line word
                                (integer-to-string (random-below 1000))
                                #.(coerce " " 'simple-base-string)))))))

(defun split-line (line)
  (let ((pieces '()) (start 0))
    (dotimes (i (length line) pieces)
      (when (char= (schar line i) #\Space)
        (push (subseq line start i) pieces)
        (setf start (1+ i))))))

(defun main ()
  (let ((total 0))
    (dotimes (i +size+)
      (let ((line (make-line)) (least "~"))
        (dolist (piece (split-line line))
          (when (string< piece least) (setf least piece))
          (when (string= piece "elm7") (incf total 1000))
          (incf total (char-code (schar (string-upcase piece) 1))))
        (setf total (logand (+ total (or (search least line) 0)) 1048575))))
    (format t "total ~D~%" total)))

(main)
