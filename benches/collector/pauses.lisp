;;; The twin of pauses.dylan. It also prints the longest time for which it stood still, in us.
(defstruct (node (:constructor node (item left right))) item left right)

(declaim (fixnum *made* *last* *longest*))
(defglobal *made* 0)
(defglobal *last* 0)
(defglobal *longest* 0)

(defun look-at-clock ()
  (let ((now (get-internal-real-time)))
    (setf *longest* (max *longest* (- now *last*)) *last* now)))

(defun tree (count)
  (declare (fixnum count))
  (when (> count 0)
    (when (zerop (logand (incf *made*) 4095)) (look-at-clock))
    (let ((half (ash count -1)))
      (node count (tree half) (tree (- count 1 half))))))

(let* ((is-trees (string= (second *posix-argv*) "trees"))
       (bytes (* (parse-integer (third *posix-argv*)) 1048576))
       (slots (if is-trees 64 (floor bytes 40)))
       (nodes (if is-trees (floor bytes (* 64 32)) 1))
       (kept (make-array slots))
       (seed 1))
  (declare (type (unsigned-byte 32) slots seed))
  (setf *last* (get-internal-real-time))
  (dotimes (step (* 3 slots))
    (setf seed (rem (* seed 48271) 2147483647))
    (setf (svref kept (rem (if (or is-trees (< step slots)) step seed) slots)) (tree nodes)))
  (format t "~d~%" (node-item (svref kept 0)))
  (format *error-output* "longest pause: ~d us~%"
          (floor (* *longest* 1000000) internal-time-units-per-second)))
