;;; Checks records under two handlers: one answers a notice and lets the work go
;;; on, and the other leaves it on an error. Untyped.

(declaim (optimize (speed 3) (safety 1) (debug 0))
         (sb-ext:muffle-conditions sb-ext:compiler-note))

(defconstant +size+ 4000000)

(sb-ext:defglobal *seed* 42)

(declaim (inline random-below))
(defun random-below (n)
  (setf *seed* (rem (* *seed* 1021) 1048573))
  (rem *seed* n))

(define-condition notice () ((amount :initarg :amount :reader amount)))
(define-condition rejection (error) ((code :initarg :code :reader code)))

(sb-ext:defglobal *noticed* 0)

(defun check (fields)
  (if (= fields 0)
      0
      (let ((n (random-below 64)))
        (when (< n 2) (error 'rejection :code fields))
        (when (< n 10) (signal 'notice :amount n))
        (+ n (check (- fields 1))))))

(defun attempt ()
  (handler-case (handler-bind ((notice (lambda (notice) (incf *noticed* (amount notice)))))
                  (check 6))
    (rejection (rejection) (code rejection))))

(defun main ()
  (let ((total 0))
    (dotimes (i +size+) (setf total (logand (+ total (attempt)) 1048575)))
    (format t "total ~D~%noticed ~D~%" total *noticed*)))

(main)
